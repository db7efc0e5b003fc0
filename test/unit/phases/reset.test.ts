import { describe, expect, test, vi } from 'vitest';
import { processFiles } from '../support/fake-runtime.ts';
import { DATABASE, JOURNAL, nodeToReset } from '../support/node-to-reset.ts';

vi.setConfig({ testTimeout: 120_000 });

const PKI = '/etc/kubernetes/pki';
const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const BACKUPS = '/var/lib/nodeboot/backups';
const COPY = `${BACKUPS}/etcd-member-20300101T0000`;
const NODE_DIRECTORIES = ['/etc/kubernetes', '/var/lib/kubelet', '/var/lib/etcd', '/var/lib/nodeboot'];

type Node = Awaited<ReturnType<typeof nodeToReset>>;
const remaining = (node: Node) => node.filesIn(...NODE_DIRECTORIES);
const members = (node: Node) => node.etcd.members.map(({ name }) => name);
const copies = (node: Node) => node.filesIn(COPY).map((path) => path.replace(/^.*?Z\//, '/'));
const removedInDatabase = (node: Node, at: number) =>
  node.write({ [DATABASE]: `${node.read(DATABASE)}\0${BigInt(node.etcd.members[at].id).toString(16)}removed` });

describe('the quorum', () => {
  test.each([
    ['one of three is down', [true, true, false], {}],
    ['the other of two is rebooting', [true, false], {}],
    ['all are silent', [false, false, false], {}],
    ['preflight is ignored', [true, true, false], { 'ignore-preflight-errors': ['all'] }],
    ['preflight is skipped', [true, true, false], { 'skip-phases': ['preflight'] }],
    ['the member would stop and stay listed', [true, true], { 'skip-phases': ['remove-etcd-member'] }],
    ['cleanup-node runs alone', [true, true], { phase: 'cleanup-node' }],
  ])('is guarded before the prompt and before any change when %s', async (_name, up, flags) => {
    const node = await nodeToReset(...up);
    node.disk.beforeChange = (what) => expect.unreachable(what);
    const result = await node.reset(flags);
    expect(result).toMatchObject({ kind: 'refused', ids: ['etcd-quorum-guard'], question: '' });
    expect(result.told).toContain('--allow-quorum-loss');
    expect(node.etcd.changes).toEqual([]);
    expect(node.api.objects.has('/api/v1/nodes/node1')).toBe(true);
  });

  test('--allow-quorum-loss moves the data aside, with the keys and the manifest', async () => {
    const node = await nodeToReset(true, false);
    const result = await node.reset({ allowQuorumLoss: true });
    expect(result).toMatchObject({ kind: 'done', ids: ['reset-etcd-kept'] });
    expect([result.question, result.left]).toEqual([expect.stringContaining(COPY), expect.stringContaining(COPY)]);
    expect(copies(node)).toEqual(
      expect.arrayContaining([DATABASE, ETCD_MANIFEST, `${PKI}/ca.key`, `${PKI}/etcd/peer.key`]),
    );
    expect(remaining(node)).toEqual(node.filesIn(COPY));
  });

  test('--allow-quorum-loss still leaves a healthy etcd, and then keeps nothing', async () => {
    const node = await nodeToReset(true, true);
    await node.reset({ allowQuorumLoss: true });
    expect([members(node), remaining(node)]).toEqual([['cp2'], []]);
  });

  test('a cluster whose hosts are up and run no member is dead, and needs no flag', async () => {
    const node = await nodeToReset(false, false, false);
    node.peerError = 'ECONNREFUSED';
    expect(await node.reset()).toMatchObject({ kind: 'done', ids: ['reset-etcd-kept'] });
    expect(copies(node)).toContain(DATABASE);
  });

  test.each([[[true, false]], [[false, true]]])('with %j up, a refused connection proves nothing', async (up) => {
    const node = await nodeToReset(...up);
    node.peerError = 'ECONNREFUSED';
    expect(await node.reset()).toMatchObject({ kind: 'refused' });
  });

  test.each([
    ['it was removed', 0],
    ['the other was removed', 1],
  ])('a stopped member needs no flag when its database shows that %s', async (_name, at) => {
    const node = await nodeToReset(false, false);
    await removedInDatabase(node, at);
    expect(await node.reset()).toMatchObject({ kind: 'done', ids: [] });
    expect(remaining(node)).toEqual([]);
  });

  test('the guard is asked again while another member leaves', async () => {
    const node = await nodeToReset(true, true, false);
    let requests = 0;
    node.beforeRequest = () => {
      if (++requests === 20) node.etcd.members.pop();
    };
    expect(await node.reset()).toMatchObject({ kind: 'done', ids: [] });
    expect(members(node)).toEqual(['cp2']);
  });

  test('a member that is refused after the prompt fails, and stays whole', async () => {
    const node = await nodeToReset(true, true, true);
    const before = remaining(node);
    node.beforeRequest = ({ method }) => {
      if (method === 'DELETE') node.etcd.members[2].up = false;
    };
    expect(await node.reset()).toMatchObject({ kind: 'failed', ids: ['etcd-quorum-guard'] });
    expect([remaining(node), node.etcd.changes]).toEqual([before, []]);
    node.beforeRequest = () => {};
    node.etcd.members[2].up = true;
    expect(await node.reset()).toMatchObject({ kind: 'done' });
    expect(members(node)).toEqual(['cp2', 'cp3']);
  });

  describe.each(['nodeboot', 'kubeadm'])('with etcd.yaml moved away on a node of %s', (tool) => {
    async function withoutManifest(...up: boolean[]) {
      const node = await nodeToReset(...up);
      for (const path of [ETCD_MANIFEST, ...(tool === 'kubeadm' ? [JOURNAL] : [])]) await node.files.remove(path);
      node.apiAnswers = node.etcd.hasQuorum();
      return node;
    }

    test('one of two is refused', async () => {
      const node = await withoutManifest(false, true);
      expect(await node.reset()).toMatchObject({ kind: 'refused', ids: ['etcd-quorum-guard'] });
      expect(node.read(DATABASE)).toBeDefined();
    });

    test('one of three leaves first', async () => {
      const node = await withoutManifest(false, true, true);
      await node.reset();
      expect([members(node), node.read(DATABASE)]).toEqual([['cp2', 'cp3'], undefined]);
    });
  });
});

describe('what is not ours', () => {
  test('stays beside what is, and is listed', async () => {
    const node = await nodeToReset(true);
    const theirs = [
      '/etc/kubernetes/audit.yaml',
      '/etc/kubernetes/manifests/kube-vip.yaml',
      `${PKI}/encryption.yaml`,
      `${PKI}/etcd/backup-client.key`,
      '/var/lib/etcd/snapshot.db',
      '/var/lib/kubelet/config.json',
      '/var/lib/kubelet/kubelet.conf.d/10-site.conf',
      '/var/lib/kubelet/pki/site.crt',
    ];
    const ours = ['/var/lib/kubelet/cpu_manager_state', '/var/lib/kubelet/pods/a/etc-hosts', `${PKI}/.ca.key.nodeboot`];
    await node.write(Object.fromEntries([...theirs, ...ours].map((path) => [path, 'text'])));
    const { question, left } = await node.reset();
    expect(remaining(node)).toEqual(theirs);
    for (const path of [PKI, '/etc/kubernetes/manifests', '/var/lib/etcd', '/var/lib/kubelet'])
      expect(question).toContain(`  ${path}: `);
    for (const name of 'audit kube-vip encryption backup-client snapshot config.json conf.d site.crt'.split(' '))
      expect(left).toContain(name);
  });

  test('a mistyped --cert-dir is left alone, also by the reset that resumes', async () => {
    const node = await nodeToReset(true);
    const theirs = { '/home/alice/ca.crt': 'hers', '/home/alice/ca.key': 'hers', '/home/alice/thesis': 'hers' };
    await node.write({ ...theirs, ...processFiles(90, 'containerd-shim', { argv: ['-namespace', 'k8s.io'] }) });
    node.runtime.state = 'down';
    const first = await node.reset({ 'cert-dir': '/home/alice' });
    expect(first).toMatchObject({ kind: 'failed', ids: ['reset-cert-dir-foreign', 'reset-pods-left'] });
    expect(first.question + node.read(JOURNAL)).not.toContain('alice');
    node.runtime.state = 'up';
    await node.reset();
    expect(await node.reset({ 'cert-dir': '/home/alice' })).toMatchObject({ ids: ['reset-cert-dir-foreign'] });
    expect([node.filesIn('/home'), remaining(node)]).toEqual([Object.keys(theirs), []]);
  });

  test('--cert-dir clears the certificates that a phase made there, on a host that is no node', async () => {
    const node = await nodeToReset(false);
    const made = node.filesIn(PKI).map((path) => [path.replace(PKI, '/srv/pki'), node.read(path)!]);
    await node.reset();
    await node.write({ ...Object.fromEntries(made), '/srv/pki/notes': 'text' });
    await node.reset({ 'cert-dir': '/srv/pki' });
    expect(node.filesIn('/srv')).toEqual(['/srv/pki/notes']);
  });

  test.each([
    ['the journal tells of it', true],
    ['nothing tells whose it is', false],
  ])('an etcd on this host keeps its keys and data when %s, also through a second reset', async (_name, hasJournal) => {
    const node = await nodeToReset(true);
    node.apiAnswers = false;
    await node.files.remove(ETCD_MANIFEST);
    await node.editJournal(({ settings }) => (settings.cluster.etcd = { external: { endpoints: [] } }));
    if (!hasJournal) await node.files.remove(JOURNAL);
    const theirs = node.filesIn(`${PKI}/etcd`, `${PKI}/apiserver-etcd-client`, '/var/lib/etcd');
    expect((await node.reset()).left).toContain(`${PKI}/etcd: ca.crt`);
    await node.reset();
    expect([remaining(node), node.etcd.changes]).toEqual([theirs, []]);
  });

  test.each([
    ['/var/lib/kubelet/kubeadm-flags.env', 'KUBELET_KUBEADM_ARGS="--root-dir=/data"'],
    ['/etc/default/kubelet', 'KUBELET_EXTRA_ARGS="--root-dir /data"'],
  ])("the kubelet's root-dir in %s is followed", async (path, text) => {
    const node = await nodeToReset(true);
    await node.write({ [path]: text, '/data/pods/a/volumes/token': 'secret', '/data/photos/cat': 'text' });
    expect((await node.reset()).question).toContain('  /data: ');
    expect(node.filesIn('/data')).toEqual(['/data/photos/cat']);
  });
});

describe('automatic backups', () => {
  const newest = `${BACKUPS}/before-v1.33.4-20290601T000000Z.tar.gz`;
  const older = [`${BACKUPS}/before-v1.34.3-20290101T000000Z.tar.gz`, `${BACKUPS}/before-restore-20290701T000000Z`];
  const others = ['/var/lib/nodeboot/previous', '/var/lib/etcd/member.before-restore-20290701T000000Z'];
  const own = `${BACKUPS}/nightly.tar.gz`;

  async function resetWithBackups(...up: boolean[]) {
    const node = await nodeToReset(...up);
    const paths = [newest, own, older[0], ...[older[1], ...others].map((path) => `${path}/file`)];
    await node.write(Object.fromEntries(paths.map((path) => [path, 'text'])));
    const result = await node.reset();
    for (const path of [newest, ...older, ...others]) expect(result.question).toContain(path);
    return { node, ...result };
  }

  test('go with the node when the cluster lives on', async () => {
    const { node, question } = await resetWithBackups(true, true);
    expect(remaining(node)).toEqual([own]);
    expect(question).not.toContain('the cluster ends');
  });

  test('leave the newest archive when the cluster ends, also through a second reset', async () => {
    const { node, question, left } = await resetWithBackups(true);
    expect(question).toContain('This is the last control plane, so the cluster ends');
    expect(left).toContain(`${newest}: the newest`);
    await node.reset();
    expect(remaining(node)).toEqual([newest, own]);
  });
});

describe('pods', () => {
  const uid = '0a1b2c3d-0000-4000-8000-000000000000';

  test.each([
    ['a shim', processFiles(90, 'containerd-shim-runc-v2', { argv: ['shim', '-namespace', 'k8s.io'] })],
    [
      "a pod's process",
      { ...processFiles(90, 'postgres'), '/proc/90/cgroup': `0::/kubepods-pod${uid.replaceAll('-', '_')}.slice/a` },
    ],
  ])('%s beside a runtime that is down fails the reset, which remembers its socket', async (_name, processes) => {
    const node = await nodeToReset(true);
    await node.write({ ...processes, [`/var/lib/kubelet/pods/${uid}/etc-hosts`]: '' });
    const before = remaining(node);
    node.runtime.state = 'down';
    expect(await node.reset({ 'cri-socket': 'unix:///run/own.sock' })).toMatchObject({ kind: 'failed' });
    expect(remaining(node)).toEqual(before);
    await node.files.remove('/proc/90');
    expect(await node.reset()).toMatchObject({ kind: 'done', told: expect.stringContaining('/run/own.sock') });
    expect(remaining(node)).toEqual([]);
  });

  test("a pod's process that the runtime has lost is ended, and another kubelet's is not", async () => {
    const node = await nodeToReset(true);
    for (const [pid, pod] of [
      [90, uid],
      [91, uid.replace('0a', 'ff')],
    ] as const)
      await node.write({ ...processFiles(pid, 'pause'), [`/proc/${pid}/cgroup`]: `0::/kubepods/pod${pod}/a` });
    await node.write({ [`/var/lib/kubelet/pods/${uid}/etc-hosts`]: '' });
    expect(await node.reset()).toMatchObject({ kind: 'done' });
    expect([node.read('/proc/90/stat'), node.read('/proc/91/stat')]).toEqual([undefined, expect.any(String)]);
  });

  test.each([
    ['is tried again', 3, []],
    ["is told of in the runtime's words if it stays", Infinity, ['reset-pods-left']],
  ])('a container that is still starting %s', async (_name, refusals, ids) => {
    const node = await nodeToReset(true);
    const { grpc } = node.runtime;
    let refused = 0;
    node.runtime.sandboxes = [{ id: 'a', state: 0, labels: {}, metadata: {} }];
    node.runtime.grpc = async (call) =>
      call.method.endsWith('RemovePodSandbox') && refused++ < refusals
        ? { code: 2, details: 'container is in starting state', message: new Uint8Array() }
        : grpc(call);
    const result = await node.reset();
    expect(result).toMatchObject({ kind: 'done', ids });
    expect(node.runtime.sandboxes).toHaveLength(ids.length);
    expect(result.told.includes('starting state')).toBe(ids.length > 0);
  });
});

describe('the record', () => {
  test.each([[[true]], [[true, true]]])('is not left open by single phases, which add up with %j up', async (up) => {
    const node = await nodeToReset(...up);
    for (const phase of ['preflight', 'remove-node', 'remove-etcd-member']) {
      expect(await node.reset({ phase })).toMatchObject({ kind: 'done' });
      expect(JSON.parse(node.read(JOURNAL)!)).not.toHaveProperty('reset');
    }
    await node.reset({ phase: 'cleanup-node' });
    expect(remaining(node)).toEqual([]);
  });

  test('without remove-etcd-member the data stays in place, and its keys are copied', async () => {
    const node = await nodeToReset(true, true, true);
    await node.reset({ 'skip-phases': ['remove-etcd-member'] });
    expect([node.read(DATABASE), members(node).length]).toEqual([expect.any(String), 3]);
    expect(copies(node)).toContain(`${PKI}/etcd/peer.key`);
  });

  test.each([
    ['before it left etcd', [true, true], undefined],
    ['after it left etcd', [false, false], true],
    ['after it gave up on etcd', [false, false], false],
  ])('that the last release wrote %s is finished, without its mistaken --cert-dir', async (_name, up, leftEtcd) => {
    const node = await nodeToReset(...up);
    const criSocket = 'unix:///run/containerd/containerd.sock';
    const record = { criSocket, certificatesDir: '/home/alice', etcdDataDir: '/var/lib/etcd', leftEtcd };
    await node.editJournal((data) => (data.reset = record));
    await node.write({ '/home/alice/ca.key': 'hers' });
    if (leftEtcd !== undefined) await node.files.empty('/etc/kubernetes/manifests');
    expect(await node.reset()).toMatchObject({ kind: 'done' });
    expect([node.read('/home/alice/ca.key'), remaining(node)]).toEqual(['hers', node.filesIn(COPY)]);
    expect(copies(node).includes(DATABASE)).toBe(leftEtcd === false);
  });
});
