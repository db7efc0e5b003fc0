// Faults from public bug reports. kubeadm 1.34.3 waits out its timeout on most, and reports success on one.
import type { Fault } from './fault.ts';

const CONTAINERD = '/etc/containerd/config.toml';
const editContainerd = (expression: string): Pick<Fault, 'script' | 'undo'> => ({
  script: `cp ${CONTAINERD} /root/config.toml; sed -i '${expression}' ${CONTAINERD}; systemctl restart containerd`,
  undo: `cp /root/config.toml ${CONTAINERD}; systemctl restart containerd`,
});

export const extraArgs = (name: string, value: string) => ({ extraArgs: [{ name, value }] });
export const USERS_LINE = /cluster\.yaml, line \d+/;
const NEW_JOIN_COMMAND = /nodeboot token create --print-join-command/;

export const commonFaults: Fault[] = [
  {
    name: 'apiserver-bad-flag',
    what: 'the API server is given a flag that it no longer has',
    config: { cluster: { apiServer: extraArgs('insecure-port', '0') } },
    cause: /insecure-port/,
    remedy: USERS_LINE,
  },
  {
    name: 'apiserver-missing-file',
    what: 'an audit policy is on the host but not mounted into the pod',
    init: 'openrc',
    script: `printf 'apiVersion: audit.k8s.io/v1\\nkind: Policy\\nrules: [{level: Metadata}]\\n' >/etc/audit-policy.yaml`,
    config: { cluster: { apiServer: extraArgs('audit-policy-file', '/etc/audit-policy.yaml') } },
    cause: /\/etc\/audit-policy\.yaml/,
    remedy: /extraVolumes/,
    pastPreflight: true,
  },
  {
    name: 'ca-expired',
    what: 'the CA that was supplied expired in 2021',
    script: `mkdir -p /etc/kubernetes/pki; cd /etc/kubernetes/pki
      openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes -keyout ca.key -out ca.crt \\
        -not_before 20200101000000Z -not_after 20210101000000Z \\
        -addext keyUsage=critical,digitalSignature,keyEncipherment,keyCertSign`,
    undo: 'rm /etc/kubernetes/pki/ca.crt /etc/kubernetes/pki/ca.key',
    cause: /\bca\b.{0,120}\bexpired\b/i,
    remedy: /Check the clock.*needs a new CA/,
  },
  {
    name: 'cgroup-kubelet-systemd',
    what: 'the kubelet is to use the systemd cgroup driver where there is no systemd',
    init: 'openrc',
    config: { kubelet: { cgroupDriver: 'systemd' } },
    cause: /cgroup[ -]?driver.{0,120}(\bbut\b|needs|without|\bno) .{0,60}(systemd|OpenRC)|systemd (is )?not running/i,
    remedy: /Change it to cgroupfs .*cluster\.yaml, line \d+/,
  },
  {
    name: 'controller-manager-bad-cidr',
    what: 'the controller manager answers its probe, and exits once it starts its controllers',
    config: { cluster: { controllerManager: extraArgs('cluster-cidr', '10.244.0.0/25') } },
    cause: /mask[ -]size|10\.244\.0\.0\/25/,
    remedy: /pod subnet must be at least as large/,
  },
  {
    name: 'cri-plugin-disabled',
    what: "containerd's CRI plugin is disabled",
    ...editContainerd('1a disabled_plugins = ["io.containerd.grpc.v1.cri"]'),
    cause: /disabled_plugins|\bcri\b.{0,40}(disabled|turned off)/i,
    remedy: /disabled_plugins in \/etc\/containerd\/config\.toml.*systemctl restart containerd/,
  },
  {
    name: 'endpoint-unreachable',
    what: 'nothing has the address of controlPlaneEndpoint',
    config: { cluster: { controlPlaneEndpoint: '10.77.0.200:6443' } },
    cause: /Cannot reach .{0,60}10\.77\.0\.200/,
    remedy: /should have 10\.77\.0\.200 is up|Allow TCP port 6443 to 10\.77\.0\.200/,
    transient: true,
  },
  {
    name: 'etcd-cannot-bind',
    what: 'advertiseAddress is on no interface',
    config: { init: { localAPIEndpoint: { advertiseAddress: '10.77.0.99' } } },
    cause:
      /cannot assign requested address|10\.77\.0\.99.{0,80}\b(not|no|none)\b.{0,50}(interface|this host)|\bno\b.{0,30}interface.{0,60}10\.77\.0\.99/i,
    remedy: /--node-ip: .*10\.77\.0\.11/,
  },
  {
    name: 'kubelet-bad-flag',
    what: 'the kubelet is given a flag that it no longer has',
    config: { init: { nodeRegistration: { kubeletExtraArgs: [{ name: 'network-plugin', value: 'cni' }] } } },
    cause: /network-plugin/,
    remedy: USERS_LINE,
  },
  {
    name: 'no-kmsg',
    what: '/dev/kmsg does not exist',
    init: 'openrc',
    script: 'mv /dev/kmsg /dev/kmsg.away',
    undo: 'mv /dev/kmsg.away /dev/kmsg',
    cause: /\/dev\/kmsg/,
    remedy: /mknod -m 644 \/dev\/kmsg c 1 11/,
  },
  {
    name: 'port-6443-taken',
    what: "another program has the API server's port",
    script:
      'mkdir -p /srv/empty; busybox httpd -f -p 6443 -h /srv/empty </dev/null >/dev/null 2>&1 & echo $! >/run/httpd.pid; until ss -Hltn sport = :6443 | grep -q .; do sleep 0.1; done',
    undo: 'kill $(cat /run/httpd.pid)',
    cause: /6443.{0,60}(in use|taken)|(already|httpd|busybox).{0,60}6443/,
    remedy: /Stop that program.*--apiserver-bind-port/,
  },
  {
    name: 'registry-unreachable',
    what: 'nothing listens at imageRepository',
    init: 'openrc',
    config: { cluster: { imageRepository: '10.77.0.1:5000/k8s' } },
    cause: /10\.77\.0\.1:5000.{0,300}(refused|unreachable)/,
    remedy: /imageRepository/,
  },
  {
    name: 'sandbox-image-missing',
    what: "containerd's sandbox image is neither there nor to be pulled",
    ...editContainerd('s|sandbox_image = .*|sandbox_image = "10.77.0.1:5000/pause:3.6"|'),
    cause: /10\.77\.0\.1:5000\/pause:3\.6/,
    remedy: /sandbox_image in \/etc\/containerd\/config\.toml/,
  },
  {
    name: 'swap-on',
    what: "swap is on, in this host's view of /proc/swaps",
    script: `printf 'Filename\\tType\\tSize\\tUsed\\tPriority\\n/swapfile\\tfile\\t2097148\\t0\\t-2\\n' >/run/swaps; mount --bind /run/swaps /proc/swaps`,
    undo: 'umount /proc/swaps',
    cause: /swap (is )?on\b|\/swapfile/i,
    remedy: /failSwapOn: false in the KubeletConfiguration/,
  },
  {
    name: 'join-kubelet-reserved-label',
    what: '/etc/default/kubelet sets a label that a kubelet may not give itself',
    join: {},
    script: `echo 'KUBELET_EXTRA_ARGS=--node-labels=node-role.kubernetes.io/worker=' >/etc/default/kubelet`,
    undo: 'rm /etc/default/kubelet',
    cause: /node-role\.kubernetes\.io\/worker/,
    remedy: /\/etc\/default\/kubelet/,
  },
  {
    name: 'join-port-dropped',
    what: "the joining host's firewall drops TCP to the API server",
    init: 'openrc',
    join: {},
    script: `nft 'table inet site { chain out { type filter hook output priority 0; ip daddr 10.77.0.11 tcp dport 6443 drop; }; }'`,
    undo: 'nft delete table inet site',
    cause: /6443.{0,160}firewall/,
    remedy: /Allow .*port 6443 (to|of) 10\.77\.0\.11/,
    transient: true,
  },
  {
    name: 'join-unknown-token',
    what: 'the cluster does not know the token',
    join: { token: 'zzzzzz.0123456789abcdef' },
    cause: /zzzzzz/,
    remedy: NEW_JOIN_COMMAND,
    transient: true,
  },
  {
    name: 'join-wrong-ca-pin',
    what: "the pin is not that of the cluster's CA",
    join: { caCertHashes: [`sha256:${'ab'.repeat(32)}`] },
    cause: /hash|\bpin/i,
    remedy: NEW_JOIN_COMMAND,
  },
];
