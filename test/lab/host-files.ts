// The files that make one host differ from the next.
import { byFamily, podRanges, type Link } from './network.ts';

export function containerdConfig(sandboxImage: string, systemdCgroup: boolean): string {
  return `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${sandboxImage}"
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".registry]
    config_path = "/etc/containerd/certs.d"
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
  [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
    runtime_type = "io.containerd.runc.v2"
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
      SystemdCgroup = ${systemdCgroup}
`;
}

/** containerd 1.7 ignores the file unless it has the host table. */
export function plainHttpRegistry(address: string): string {
  return `server = "http://${address}"\n[host."http://${address}"]\n`;
}

export function cniConfig(link: Link): string {
  const ipam = {
    type: 'host-local',
    ranges: podRanges(link).map((subnet) => [{ subnet }]),
    routes: byFamily(link.family, [{ dst: '0.0.0.0/0' }], [{ dst: '::/0' }]),
  };
  const bridge = { type: 'bridge', bridge: 'cni0', isGateway: true, hairpinMode: true, ipam };
  return JSON.stringify({ cniVersion: '1.0.0', name: 'lab', plugins: [bridge] }, undefined, 2);
}
