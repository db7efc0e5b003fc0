import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { newCa } from '../../pki/support.ts';
import { packageRemedy } from '../../../../src/diagnosis/checks/packages.ts';
import { passes, reports } from '../../support/check-table.ts';
import {
  chosen,
  CONTAINER,
  GIB,
  kubeletArguments,
  preflight,
  preflightNode,
  ROOT_MOUNT,
  SWAP,
  WORKER,
} from '../../support/preflight-node.ts';

const kubelet = (version: string) => ({ kubelet: () => ({ stdout: `Kubernetes ${version}\n` }) });

passes('a healthy control plane', {});
passes('a healthy worker', { subject: WORKER });

describe('the user and the size', () => {
  reports('not root', { machine: { uid: 1000 } }, 'error not-root IsPrivilegedUser');
  reports('one CPU', { machine: { cpus: 1 } }, 'error host-too-small NumCPU');
  reports('1 GiB', { files: { '/proc/meminfo': 'MemTotal: 1048576 kB' } }, 'error host-too-small Mem', '1024 MiB');
  reports("a container's limit", { files: { '/sys/fs/cgroup/memory.max': `${GIB}\n` } }, 'error host-too-small Mem');
  passes('no limit', { files: { '/sys/fs/cgroup/memory.max': 'max\n' } });
  passes('unknown memory', { files: { '/proc/meminfo': undefined } });
  passes('a small worker', { machine: { cpus: 1 }, subject: WORKER });
});

describe('disks', () => {
  const withoutEviction = { space: { freeBytes: 1 << 20 }, kubelet: { evictionHard: {} } };
  reports('no room for etcd', withoutEviction, 'error disk-space-low DiskSpace', '/var/lib/etcd');
  const full = { space: { freeInodes: 0 }, kubelet: { evictionHard: {} } };
  reports('a full file system', full, 'error disk-space-low DiskSpace', 'at / is full');
  reports('12% free', { space: { freeBytes: 12 * GIB } }, 'error disk-space-low DiskSpace', '/var/lib/containerd');
  reports('few inodes', { space: { freeInodes: 10 } }, 'error disk-space-low DiskSpace', 'inodes');
  const evicting = (evictionHard: object) => ({ kubelet: { evictionHard } });
  reports('a threshold in bytes', evicting({ 'nodefs.available': '51Gi' }), 'error disk-space-low DiskSpace', '51Gi');
  passes('the same, in decimal units', evicting({ 'nodefs.available': '51G' }));
  passes('a threshold that is off', evicting({ 'nodefs.available': '100%' }));
  reports('a memory threshold', evicting({ 'memory.available': '1Ti' }), 'error host-too-small Mem', 'MemoryPressure');
  passes('thresholds of its own', { space: { freeBytes: 12 * GIB }, kubelet: { evictionHard: {} } });
  passes('a file system that counts no inodes', { space: { totalInodes: 0, freeInodes: 0 } });
});

describe('the kernel', () => {
  const options =
    'NAMESPACES NET_NS PID_NS IPC_NS UTS_NS CGROUPS INET SECCOMP_FILTER CFS_BANDWIDTH OVERLAY_FS VETH NF_CONNTRACK NF_NAT';
  const without = (lacking: string) =>
    options.replace(/(\w+) ?/g, (_word, name) =>
      name === lacking ? `# CONFIG_${name} is not set\n` : `CONFIG_${name}=m\n`,
    );
  const release = (name: string) => ({ files: { '/proc/sys/kernel/osrelease': name } });
  reports('4.15', release('4.15.0-20-generic'), 'warning kernel-old SystemVerification');
  passes('Enterprise Linux 8', release('4.18.0-553.el8_10.x86_64'));
  reports(
    'no NET_NS',
    { files: { '/proc/config.gz': gzipSync(without('NET_NS')) } },
    'error kernel-option-missing SystemVerification',
    'CONFIG_NET_NS',
  );
  reports(
    'no VETH',
    { files: { '/boot/config-6.12.0': without('VETH') } },
    'warning kernel-option-missing SystemVerification',
  );
  passes('all options', { files: { '/proc/config.gz': gzipSync(without('')) } });
  passes('a damaged configuration', { files: { '/proc/config.gz': 'not gzip' } });
  reports(
    'a space in a mount',
    { files: { '/proc/mounts': 'C: /Docker/host 9p rw,path=C:\\Program Files 0 0\n' } },
    'error mount-table-malformed MountTable',
  );
  reports(
    'private mounts',
    {
      files: { '/proc/self/mountinfo': ROOT_MOUNT.replace(' shared:1', '') },
      node: { ignorePreflightErrors: ['MountPropagation'] },
    },
    'warning mounts-not-shared MountPropagation',
  );
  reports('no machine id', { files: { '/etc/machine-id': '' } }, 'warning machine-id-missing MachineID');
});

describe('cgroups', () => {
  const v1 = (controllers = 'cpu,cpuacct cpuset devices freezer memory pids', mode = 'rw') => ({
    '/sys/fs/cgroup/cgroup.controllers': undefined,
    '/proc/self/mountinfo':
      `${ROOT_MOUNT}2 1 0:2 / /sys/fs/cgroup ro shared:2 - tmpfs tmpfs ro\n` +
      controllers.replace(/(\S+) ?/g, `3 2 0:3 / /sys/fs/cgroup/$1 ${mode} shared:3 - cgroup cgroup rw,$1\n`),
  });
  const noMemory = { '/sys/fs/cgroup/cgroup.controllers': 'cpuset cpu pids' };
  const newer = { programs: kubelet('v1.35.0'), cluster: { kubernetesVersion: 'v1.35.0' } };
  reports(
    'none mounted',
    { files: { '/sys/fs/cgroup/cgroup.controllers': undefined } },
    'warning cgroups-not-mounted SystemVerification',
  );
  reports(
    "only elogind's hierarchy",
    { files: v1('name=elogind') },
    'error cgroups-not-mounted SystemVerification',
    '"over":true',
  );
  reports(
    'a Raspberry Pi',
    { files: { ...noMemory, '/boot/cmdline.txt': '', '/boot/firmware/cmdline.txt': '' } },
    'error cgroup-controller-missing SystemVerification',
    'cgroup_enable=memory',
    '/boot/firmware/cmdline.txt',
  );
  reports(
    'v1 without pids',
    { files: v1('cpu,cpuacct cpuset devices freezer memory') },
    'error cgroup-controller-missing SystemVerification',
    'pids',
  );
  reports('read-only', { files: v1(undefined, 'ro') }, 'error cgroups-read-only SystemVerification');
  passes('v1 with 1.34', { files: v1() });
  reports('v1 with 1.35', { files: v1(), ...newer }, 'error cgroup-v1-refused SystemVerification');
  reports(
    'v1 refused by choice',
    { files: v1(), kubelet: { failCgroupV1: true } },
    'error cgroup-v1-refused SystemVerification',
  );
  passes('v1 allowed with 1.35', { files: v1(), ...newer, kubelet: { failCgroupV1: false } });
  passes('v2 with 1.35', newer);
});

describe('swap', () => {
  const extra = (text: string) => ({ files: { ...SWAP, '/etc/default/kubelet': text } });
  reports('on', { files: SWAP }, 'error swap-enabled Swap', '/swapfile', 'disable-swap');
  passes('allowed by the configuration', { files: SWAP, kubelet: { failSwapOn: false } });
  passes('allowed by an argument', { files: SWAP, node: kubeletArguments({ 'fail-swap-on': 'false' }) });
  passes("allowed by the service's file", extra('KUBELET_EXTRA_ARGS="--v=2 --fail-swap-on=false"\n'));
  reports('allowed in a comment', extra('# KUBELET_EXTRA_ARGS=--fail-swap-on=false\n'), 'error swap-enabled Swap');
  passes('allowed by a patch', {
    files: { ...SWAP, '/patches/kubeletconfiguration.yaml': 'failSwapOn: false' },
    subject: { patchesDirectory: '/patches' },
  });
  passes('allowed by hand on a finished node', {
    files: { ...SWAP, '/var/lib/kubelet/config.yaml': 'failSwapOn: false' },
    subject: { finished: true, resuming: true },
  });
});

describe('sysctls and modules', () => {
  const overcommit = '/proc/sys/vm/overcommit_memory';
  const conntrack = '/proc/sys/net/netfilter/nf_conntrack_max';
  const bridge = '/proc/sys/net/bridge/bridge-nf-call-iptables';
  const noIpv6Forwarding = {
    '/proc/sys/net/ipv6/conf/default/forwarding': '0',
    '/proc/sys/net/bridge/bridge-nf-call-ip6tables': '1',
  };
  const dualStack = { networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16,fd44::/56' } };
  reports(
    'no forwarding',
    { files: { '/proc/sys/net/ipv4/ip_forward': '0\n' } },
    'error forwarding-off FileContent--proc-sys-net-ipv4-ip_forward',
  );
  reports(
    'none for IPv6',
    { files: noIpv6Forwarding, cluster: dualStack },
    'error forwarding-off FileContent--proc-sys-net-ipv6-conf-default-forwarding',
    'net.ipv6.conf.all.forwarding',
  );
  passes('none for a family that is not used', { files: noIpv6Forwarding });
  reports(
    'no br_netfilter',
    { files: { [bridge]: undefined }, node: { ignorePreflightErrors: ['BridgeNetfilter'] } },
    'warning bridge-netfilter-off BridgeNetfilter',
    'load-module',
  );
  reports(
    'its sysctl off',
    { files: { [bridge]: '0' }, node: { ignorePreflightErrors: ['BridgeNetfilter'] } },
    'warning bridge-netfilter-off BridgeNetfilter',
    'persist-sysctl',
  );
  reports(
    'read-only',
    { files: CONTAINER, readOnly: [overcommit] },
    'error kubelet-sysctls KubeletSysctls',
    "vm.overcommit_memory=1 on this container's host",
  );
  reports('protected', chosen('protectKernelDefaults', true), 'error kubelet-sysctls KubeletSysctls', 'persist-sysctl');
  passes('read-only and right', { files: { [overcommit]: '1\n' }, readOnly: [overcommit] });
  passes('read-only in a user namespace', {
    readOnly: [overcommit],
    kubelet: { featureGates: { KubeletInUserNamespace: true } },
  });
  const lowLimit = { files: { [conntrack]: '65536' }, readOnly: [conntrack] };
  reports('a fixed conntrack limit', lowLimit, 'warning conntrack-limit-read-only ConntrackLimit');
  reports(
    'a higher one',
    { ...lowLimit, files: { [conntrack]: '9999999' } },
    'warning conntrack-limit-read-only ConntrackLimit',
  );
  passes('which kube-proxy leaves alone', { ...lowLimit, proxy: { conntrack: { maxPerCore: 0 } } });
});

describe('/dev/kmsg', () => {
  reports('absent', { files: { '/dev/kmsg': undefined } }, 'error kmsg-unavailable Kmsg', 'mknod');
  passes('absent in a user namespace', {
    files: { '/dev/kmsg': undefined },
    node: kubeletArguments({ 'feature-gates': 'A=false,KubeletInUserNamespace=true' }),
  });
  test('forbidden', async () => {
    const { host, run } = preflightNode();
    host.disk.readRange = () => Promise.reject(Object.assign(new Error(), { code: 'EPERM' }));
    expect((await run()).findings).toMatchObject([{ cause: expect.stringContaining('cannot be opened') }]);
  });
});

describe('programs', () => {
  reports('no mount', { programs: { mount: undefined } }, 'error program-missing FileExisting-mount');
  reports('no losetup', { programs: { losetup: undefined } }, 'warning program-missing FileExisting-losetup');
  reports('no iptables', { programs: { iptables: undefined } }, 'warning program-missing FileExisting-iptables');
  passes('nft alone', { programs: { iptables: undefined, nft: () => {} } });
  reports('no conntrack for 1.31', { programs: kubelet('v1.31.4') }, 'warning program-missing FileExisting-conntrack');
  reports('no kubelet', { programs: { kubelet: undefined } }, 'error program-missing KubeletVersion');
  reports(
    'a broken kubelet',
    { programs: { kubelet: () => ({ status: 126, stderr: 'Exec format error' }) } },
    'error kubelet-broken KubeletVersion',
    'Exec format',
  );

  test.each([
    ['ID=linuxmint\nID_LIKE="ubuntu debian"', 'apt-get install mount'],
    ['ID="rocky"\nID_LIKE="rhel centos fedora"', 'dnf install util-linux'],
    ['ID=alpine', 'apk add util-linux'],
    ['ID="void"', 'xbps-install util-linux'],
    ['ID=unheard-of', undefined],
  ])('%j installs with %s', async (release, command) => {
    const { findings } = await preflight({ files: { '/etc/os-release': release }, programs: { mount: undefined } });
    expect(findings[0].remedies[0]['argv']?.join(' ')).toBe(command);
  });
});

describe('versions', () => {
  const newer = { programs: kubelet('v1.35.1') };
  reports('a newer kubelet', newer, 'error kubelet-version-skew KubeletVersion');
  reports('a newer kubelet joining', { ...newer, subject: WORKER }, 'warning kubelet-version-skew KubeletVersion');
  passes('a newer patch release', { programs: kubelet('v1.34.9') });
  passes('three minors behind', { cluster: { kubernetesVersion: 'v1.37.0' } });
  reports(
    'four behind',
    { programs: kubelet('v1.33.0'), cluster: { kubernetesVersion: 'v1.37.0' } },
    'error kubelet-version-skew KubeletVersion',
  );
  reports(
    'an unknown release',
    {
      programs: kubelet('v1.99.0'),
      cluster: { kubernetesVersion: 'v1.99.0' },
      subject: { command: 'join' },
      runtime: { announcesDriver: true },
    },
    'warning kubernetes-newer-than-known KubernetesVersion',
  );
});

describe('leftovers', async () => {
  const [ours, theirs] = [await newCa(), await newCa()];
  const manifest = { '/etc/kubernetes/manifests/etcd.yaml': '' };
  const data = { '/var/lib/etcd/member/': '' };
  const joining = { ...WORKER, clusterCa: ours };
  reports('a manifest', { files: manifest }, 'error leftover-file FileAvailable--etc-kubernetes-manifests-etcd.yaml');
  reports(
    'a kubeconfig',
    { files: { '/etc/kubernetes/kubelet.conf': '' }, subject: WORKER },
    'error leftover-file FileAvailable--etc-kubernetes-kubelet.conf',
  );
  reports(
    "another cluster's CA",
    { files: { '/etc/kubernetes/pki/ca.crt': theirs }, subject: joining },
    'error leftover-file FileAvailable--etc-kubernetes-pki-ca.crt',
  );
  passes("this cluster's CA", { files: { '/etc/kubernetes/pki/ca.crt': ours }, subject: joining });
  passes('a bundle with it', { files: { '/etc/kubernetes/pki/ca.crt': theirs + ours }, subject: joining });
  reports("etcd's data", { files: data }, 'error etcd-directory-not-empty DirAvailable--var-lib-etcd');
  passes('a fresh volume', { files: { '/var/lib/etcd/lost+found/': '' } });
  passes('its own, when resuming', { files: { ...manifest, ...data }, subject: { resuming: true } });
});

describe('SELinux', () => {
  const enforcing = { files: { '/sys/fs/selinux/enforce': '1' }, runtime: { config: { enableSelinux: true } } };
  reports(
    'host and runtime enforce',
    enforcing,
    'warning selinux-labels SELinux',
    '"container_file_t","/etc/kubernetes","/var/lib/etcd"',
  );
  passes('the host alone', { files: enforcing.files });
  passes('the runtime alone', { ...enforcing, files: { '/sys/fs/selinux/enforce': '0' } });
  passes('a worker', { ...enforcing, subject: WORKER });
  passes('labelled', {
    ...enforcing,
    programs: { stat: () => ({ stdout: 'system_u:object_r:container_file_t:s0\n' }) },
  });
});

test.each([
  ['ID="rocky"\nID_LIKE="rhel centos fedora"', 'docker-ce.repo && dnf install containerd.io'],
  ['ID=fedora', '"dnf","install","containerd"'],
])('containerd is installed on %j', async (release, expected) => {
  const { host } = preflightNode({ files: { '/etc/os-release': release } });
  expect(JSON.stringify(await packageRemedy(host, 'containerd'))).toContain(expected);
});
