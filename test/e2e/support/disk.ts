import type { Host } from '../../lab/host.ts';

/** Every name, mode, time and byte of what nodeboot could change. Running pods' own files are left out. */
export function diskState(host: Host): Promise<string> {
  const find =
    'find /etc /root /usr/local /var/lib/nodeboot /var/lib/kubelet -path /var/lib/kubelet/pods -prune -o -path "/var/lib/kubelet/*plugins*" -prune -o';
  return host.must(`{ ${find} -printf '%p %m %T@ %l\\n'; ${find} -type f -exec sha256sum {} +; } 2>/dev/null | sort`);
}
