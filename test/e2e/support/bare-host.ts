import { expect } from 'vitest';
import type { Host } from '../../lab/host.ts';

/** Every program and service definition, with its checksum or target, and the daemons that run. Kernel settings stay after a reset. */
export function programsAndServices(host: Host): Promise<string> {
  const folders =
    '/usr/local /opt/cni /opt/containerd /etc/containerd /etc/nodeboot/* /etc/systemd /etc/init.d /etc/rc?.d /etc/runlevels /etc/sv /etc/service /etc/s6';
  return host.must(`for folder in ${folders}; do [ ! -e $folder ] || find $folder -name host.d -prune -o -name supervise -prune -o -name event -prune -o -name '.depend.*' -o -printf '%p %y %l\\n' -type f -exec cksum {} +; done | sort
    for name in containerd kubelet containerd-shim-runc-v2; do ! pidof -q $name || echo $name runs; done`);
}

/** As soon as `init` has returned, without waiting. */
export async function expectReadyWithDns(cp: Host): Promise<void> {
  expect(await cp.kubectl('get', 'node', cp.name, '--no-headers')).toMatch(/ Ready /);
  expect(await cp.must('busybox nslookup -type=a kubernetes.default.svc.cluster.local 10.96.0.10')).toMatch(
    /^Address: 10\.96\.0\.1$/m,
  );
}
