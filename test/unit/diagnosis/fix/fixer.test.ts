import { describe, expect, test } from 'vitest';
import { processFiles } from '../../support/fake-runtime.ts';
import { CONTAINER, preflightNode, ROOT_MOUNT, SWAP, SYSTEMD, type Difference } from '../../support/preflight-node.ts';

const CONFIG = '/etc/containerd/config.toml';
const BRIDGE = '/proc/sys/net/bridge/bridge-nf-call-iptables';
const FORWARD = '/proc/sys/net/ipv4/ip_forward';

const fixing = (difference: Difference) =>
  preflightNode({ ...difference, subject: { fix: true, ...difference.subject } });
const causes = ({ findings }) => findings.map(({ cause }) => cause);

/** Has a program's run change a file, as the kernel would. */
function afterRunning({ host }: ReturnType<typeof fixing>, program: string, path: string, content: string) {
  const change = host.processes.change.bind(host.processes);
  host.processes.change = async (argv) => {
    if (argv[0] === program) host.disk.entries.set(path, { type: 'file', mode: 0o644, content: Buffer.from(content) });
    return change(argv);
  };
}

test('without --fix nothing changes, and the finding offers it', async () => {
  const { host, run } = preflightNode({ files: { [FORWARD]: '0' } });
  expect(JSON.stringify((await run()).findings)).toContain('--fix');
  expect(host.effects).toEqual([]);
});

test('a module is loaded before its sysctl is set, and each is made to last first', async () => {
  const node = fixing({ files: { [BRIDGE]: undefined, '/proc/sys/net/bridge/': '' } });
  afterRunning(node, 'modprobe', BRIDGE, '0');
  expect(await node.run()).toMatchObject({ status: 'changed', summary: ['info host-fixed', 'info host-fixed'] });
  expect(node.host.effects).toEqual([
    'persist load-module',
    'run modprobe br_netfilter',
    'persist persist-sysctl',
    `set ${BRIDGE} to 1`,
  ]);
  expect(await node.run()).toMatchObject({ status: 'unchanged', findings: [] });
});

describe('without --fix', () => {
  const files = {
    [BRIDGE]: undefined,
    '/proc/sys/net/bridge/': '',
    '/proc/self/mountinfo': ROOT_MOUNT.replace(' shared:1', ''),
  };

  test("the mounts are shared and the module is loaded, also with BusyBox's modprobe", async () => {
    const modprobe = (argv: string[]) => (argv.includes('-n') ? { status: 1, stderr: 'Usage' } : {});
    const node = preflightNode({ files, programs: { modprobe } });
    afterRunning(node, 'modprobe', BRIDGE, '0');
    expect(await node.run()).toMatchObject({ status: 'changed', summary: Array(3).fill('info host-fixed') });
    expect(node.host.effects).toEqual(
      expect.arrayContaining(['run mount --make-rshared /', 'run modprobe br_netfilter', `set ${BRIDGE} to 1`]),
    );
  });

  test.each<[string, Difference]>([
    ['a check refuses', { machine: { cpus: 1 } }],
    ['a pull fails', { runtime: { lacks: () => true, pull: async () => 'not found' } }],
    ['the node is set up', { subject: { finished: true, resuming: true } }],
  ])('but not when %s', async (_name, difference) => {
    const { host, run } = preflightNode({ files, ...difference });
    expect((await run()).findings).not.toEqual([]);
    expect(host.effects).toEqual([]);
  });
});

test('a module that does not exist is not persisted', async () => {
  const { host, run } = fixing({
    files: { [BRIDGE]: undefined },
    programs: { modprobe: () => ({ status: 1, stderr: 'not found' }) },
  });
  expect((await run()).summary).toEqual(['warning fix-declined', 'warning bridge-netfilter-off BridgeNetfilter']);
  expect(host.effects).toEqual([]);
});

test.each<[string, Difference]>([
  [
    "in a container, the outer host's swap, modules and sysctls",
    { files: { ...CONTAINER, ...SWAP, [BRIDGE]: undefined }, kubelet: { protectKernelDefaults: true } },
  ],
  ['in a PID namespace, the same', { files: SWAP, links: { '/proc/self/ns/pid': 'pid:[4026532440]' } }],
  ['a check that is ignored by name', { files: SWAP, node: { ignorePreflightErrors: ['swap'] } }],
  ['everything, for a user who is not root', { files: { [FORWARD]: '0' }, machine: { uid: 1000 } }],
])('it leaves alone %s', async (_name, difference) => {
  const { host, run } = fixing(difference);
  expect((await run()).findings).not.toEqual([]);
  expect(host.effects).toEqual([]);
});

describe('swap', () => {
  const fstab =
    'UUID=1 / ext4 defaults 0 1\n/swapfile\tnone\tswap\tsw 0 0\n# /old none swap sw 0 0\n/dev/b /mnt/swap ext4 rw 0 0\n';

  test('is turned off, and only its own lines of fstab change', async () => {
    const node = fixing({ files: { ...SWAP, '/etc/fstab': fstab } });
    afterRunning(node, 'swapoff', '/proc/swaps', 'Filename\n');
    expect(causes(await node.run())).toEqual([
      '--fix: edit /etc/fstab, keeping a copy in /copies/etc/fstab.',
      '--fix: turn off swap (/swapfile), now and at every boot.',
    ]);
    expect(await node.host.files.read('/etc/fstab')).toBe(
      fstab.replace('/swapfile', '# Turned off by nodeboot --fix: /swapfile'),
    );
    expect(node.host.effects).toContain('persist disable-swap');
  });

  test('stays on when it does not fit in memory', async () => {
    const { host, run } = fixing({
      files: { '/proc/swaps': 'Filename\n/swapfile file 8000000 2999000 -2\n', '/etc/fstab': fstab },
    });
    expect((await run()).summary).toEqual(['warning fix-declined', 'error swap-enabled Swap']);
    expect(host.effects).toEqual([]);
  });
});

describe('the runtime', () => {
  const disabled = { [CONFIG]: 'disabled_plugins = ["cri"]\n' };

  test('is started, then given its CRI plugin, then the right driver', async () => {
    const { host, runtime, init, run } = fixing({
      init: SYSTEMD,
      runtime: { state: 'down' },
      files: { ...disabled, '/proc/50/stat': undefined },
    });
    init.start = init.restart = async () => {
      const config = (await host.files.read(CONFIG))!;
      runtime.state = config.includes('["cri"]') ? 'cri-off' : 'up';
      runtime.systemdCgroup = config.includes('SystemdCgroup = true');
      return true;
    };
    const { status, findings } = await run();
    expect([status, runtime.state, runtime.systemdCgroup]).toEqual(['changed', 'up', true]);
    expect(findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
  });

  test.each<[string, Difference]>([
    [
      "runs Docker's containers",
      { runtime: { state: 'cri-off' }, files: { ...disabled, ...processFiles(60, 'containerd-shim-runc-v2') } },
    ],
    ['runs a pod', { runtime: { systemdCgroup: true, containers: [{ id: 'a', state: 1, metadata: {} }] } }],
    [
      'has no service',
      { runtime: { state: 'cri-off' }, files: disabled, init: { state: async () => ({ status: 'absent' }) } },
    ],
    ['has a file that is no TOML', { runtime: { systemdCgroup: true }, files: { [CONFIG]: '[plugins' } }],
  ])('is left alone when it %s', async (_name, difference) => {
    const { host, run } = fixing(difference);
    expect(await run()).toMatchObject({ status: 'refused', findings: [{ id: 'fix-declined' }, { severity: 'error' }] });
    expect(host.effects).toEqual([]);
  });

  test('is not reported again by a preview, which edits its file but cannot restart it', async () => {
    const { run } = fixing({ runtime: { state: 'cri-off' }, files: disabled, isPreview: true });
    expect((await run()).summary).toEqual(['info host-fixed', 'info host-fixed']);
  });

  test.each([
    ['init', {}, 'registry.example/pause:3.10.1'],
    ['join', { command: 'join', stage: 'host', cluster: undefined }, 'registry.example/pause:3.11'],
  ])('is pointed at a pause image that is here, at %s', async (_name, subject, expected) => {
    const images = ['3.9', '3.11', '3.10.1'].map((tag) => `registry.example/pause:${tag}`);
    const lacks = (image: string) => image.endsWith(':3.8');
    const config = { sandboxImage: 'registry.k8s.io/pause:3.8' };
    const { host, runtime, init, run } = fixing({
      subject,
      runtime: { images, lacks, config, pull: async () => 'not found' },
    });
    init.restart = async () => {
      runtime.config = { sandboxImage: /sandbox_image = "(.*)"/.exec((await host.files.read(CONFIG))!)![1] };
      return true;
    };
    expect(await run()).toMatchObject({ status: 'changed', summary: ['info host-fixed', 'info host-fixed'] });
    expect(runtime.config).toEqual({ sandboxImage: expected });
  });

  test('gets its file back if it does not start with the change', async () => {
    const { host, runtime, init, run } = fixing({ runtime: { state: 'cri-off' }, files: disabled });
    init.restart = async () =>
      Boolean((runtime.state = (await host.files.read(CONFIG)) === disabled[CONFIG] ? 'cri-off' : 'down'));
    expect(causes(await run())).toContainEqual(expect.stringContaining('was restored'));
    expect([await host.files.read(CONFIG), runtime.state]).toEqual([disabled[CONFIG], 'cri-off']);
  });
});
