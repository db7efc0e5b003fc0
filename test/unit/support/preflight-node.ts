import { runPreflight, type PreflightOptions } from '../../../src/diagnosis/preflight.ts';
import { Failure } from '../../../src/model/failure.ts';
import type { Finding } from '../../../src/model/finding.ts';
import { DEFAULT_ROUTES, fakeHost, fakeContext, type FakeHostOptions } from './fake-host.ts';
import { FakeRuntime, processFiles } from './fake-runtime.ts';

export const GIB = 2 ** 30;
export const ROOT_MOUNT = '1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n';
export const CONTAINER = { '/.dockerenv': '' };
export const SWAP = { '/proc/swaps': 'Filename Type Size Used Priority\n/swapfile file 2097148 1024 -2\n' };
export const WORKER = { command: 'join', localAPIEndpoint: undefined };
export const SYSTEMD = { name: 'systemd', title: 'systemd', cgroupDriver: 'systemd' };

export const HEALTHY_FILES = {
  ...processFiles(50, 'containerd'),
  '/dev/kmsg': '',
  '/etc/hosts': '127.0.1.1 node1\n',
  '/etc/machine-id': 'f00d\n',
  '/etc/os-release': 'ID=ubuntu\nID_LIKE=debian\n',
  '/etc/resolv.conf': 'nameserver 192.0.2.1\n',
  '/etc/sysctl.d/k8s.conf': 'net.ipv4.ip_forward = 1\n',
  '/opt/cni/bin/loopback': '',
  '/proc/meminfo': 'MemTotal: 4000000 kB\nMemAvailable: 3000000 kB\n',
  '/proc/mounts': '/dev/sda1 / ext4 rw 0 0\n',
  '/proc/net/route': DEFAULT_ROUTES,
  '/proc/self/mountinfo': ROOT_MOUNT,
  '/proc/swaps': 'Filename Type Size Used Priority\n',
  '/proc/sys/kernel/osrelease': '6.12.0\n',
  '/proc/sys/net/bridge/bridge-nf-call-iptables': '1\n',
  '/proc/sys/net/ipv4/ip_forward': '1\n',
  '/proc/sys/vm/overcommit_memory': '0\n',
  '/sys/fs/cgroup/cgroup.controllers': 'cpuset cpu io memory pids\n',
  '/usr/bin/runc': '',
};
export const HEALTHY_PROGRAMS = {
  ...Object.fromEntries(
    ['mount', 'umount', 'losetup', 'cp', 'iptables', 'containerd', 'runc', 'modprobe', 'swapoff'].map((name) => [
      name,
      () => {},
    ]),
  ),
  kubelet: () => ({ stdout: 'Kubernetes v1.34.3\n' }),
};

/** How a node differs from a healthy control plane under OpenRC. A file or program that is undefined is absent. */
export interface Difference extends Omit<FakeHostOptions, 'files' | 'programs'> {
  files?: Record<string, string | Buffer | undefined>;
  programs?: Record<string, NonNullable<FakeHostOptions['programs']>[string] | undefined>;
  readOnly?: string[];
  space?: object;
  runtime?: Partial<FakeRuntime>;
  init?: object;
  subject?: object;
  isPreview?: boolean;
  node?: object;
  cluster?: object;
  kubelet?: object;
  proxy?: object;
  /** More of the node's settings. */
  settings?: object;
}

const defined = (record: object) =>
  Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));

export function preflightNode(difference: Difference = {}) {
  const runtime = Object.assign(new FakeRuntime(), difference.runtime);
  const host = fakeHost({
    ...difference,
    files: defined({ ...HEALTHY_FILES, ...difference.files }),
    programs: defined({ ...HEALTHY_PROGRAMS, ...difference.programs }),
    network: { grpc: runtime.grpc, listenError: async () => 'EADDRNOTAVAIL', ...difference.network },
  });
  const space = { totalBytes: 100 * GIB, freeBytes: 50 * GIB, totalInodes: 1000, freeInodes: 900 };
  host.isPreview = difference.isPreview ?? false;
  host.disk.space = async () => ({ ...space, ...difference.space });
  host.disk.writable = async (path) => !difference.readOnly?.includes(path);

  const act = (what: string) => async (object) => Boolean(host.effects.push(`${what} ${object.kind ?? object}`));
  const init = {
    name: 'openrc',
    title: 'OpenRC',
    cgroupDriver: 'cgroupfs',
    enable: act('enable'),
    start: act('start'),
    restart: act('restart'),
    persist: act('persist'),
    state: async () => ({ status: runtime.state === 'down' ? 'stopped' : 'running', enabled: true }),
    readLog: async () => ({ source: 'the log', lines: [] }),
    ...difference.init,
  };
  const originals = new Map<string, string | undefined>();
  const installed = {
    owns: (path) => originals.has(path),
    async install(path, content, mode) {
      if (!originals.has(path)) originals.set(path, await host.files.read(path));
      return { changed: await host.files.ensure(path, content, mode), copy: `/copies${path}` };
    },
    uninstall: (path) => host.files.ensure(path, originals.get(path)!, 0o644),
  };
  const subject = {
    command: 'init',
    stage: 'all',
    origins: [],
    fix: false,
    resuming: false,
    init,
    installed,
    localAPIEndpoint: { advertiseAddress: '192.0.2.10', bindPort: 6443 },
    node: {
      name: 'node1',
      criSocket: 'unix:///run/containerd/containerd.sock',
      taints: [],
      kubeletExtraArgs: [],
      ignorePreflightErrors: [],
      imagePullPolicy: 'IfNotPresent',
      imagePullSerial: false,
      ...difference.node,
    },
    cluster: {
      cluster: {
        kubernetesVersion: 'v1.34.3',
        certificatesDir: '/etc/kubernetes/pki',
        imageRepository: 'registry.example',
        apiServer: {},
        controllerManager: {},
        scheduler: {},
        dns: {},
        proxy: {},
        networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16', dnsDomain: 'cluster.local' },
        etcd: { local: { dataDir: '/var/lib/etcd' } },
        ...difference.cluster,
      },
      kubelet: difference.kubelet ?? {},
      proxy: difference.proxy ?? {},
      ...difference.settings,
    },
    ...difference.subject,
  };

  /** `findings` has what was reported, and then the errors of a refusal. */
  async function run() {
    const context = fakeContext(host);
    const ending = await runPreflight(context, subject as unknown as PreflightOptions).catch((error) => {
      if (error instanceof Failure && error.kind === 'refused') return error;
      throw error;
    });
    const refused = ending instanceof Failure;
    const findings: Finding[] = [...context.findings, ...(refused ? ending.findings : [])];
    return { status: refused ? 'refused' : ending.status, findings, summary: findings.map(summarise) };
  }
  return { host, runtime, init, subject, run };
}

export const summarise = ({ severity, id, check }: Finding) => [severity, id, check].filter(Boolean).join(' ');

export const preflight = (difference?: Difference) => preflightNode(difference).run();

export const kubeletArguments = (values: Record<string, string>) => ({
  kubeletExtraArgs: Object.entries(values).map(([name, value]) => ({ name, value })),
});

/** A field of the user's own KubeletConfiguration. */
export const chosen = (field: string, value: unknown) => ({
  kubelet: { [field]: value },
  subject: { origins: [{ kind: 'KubeletConfiguration', field, value: String(value), where: 'cluster.yaml, line 9' }] },
});
