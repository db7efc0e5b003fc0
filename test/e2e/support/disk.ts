import type { Host } from '../../lab/host.ts';

/** Every name, mode, time and byte of what nodeboot could change. What the kubelet writes for its pods is left out. */
export function diskState(host: Host): Promise<string> {
  const ofPods =
    '-path /var/lib/kubelet/pods -o -path "/var/lib/kubelet/*plugins*" -o -path "/var/lib/kubelet/*_state"';
  const find = `find /etc /root /usr/local /var/lib/nodeboot /var/lib/kubelet \\( ${ofPods} \\) -prune -o`;
  // The kubelet replaces its state files as pods end, which changes their directory's time.
  const entries = `${find} -path /var/lib/kubelet -printf '%p %m\\n' -o -printf '%p %m %T@ %l\\n'`;
  return host.must(`{ ${entries}; ${find} -type f -exec sha256sum {} +; } 2>/dev/null | sort`);
}
