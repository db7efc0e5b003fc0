import { describe, expect, test, vi } from 'vitest';
import { systemError } from '../../../src/host/preview/overlay-disk.ts';
import { codeOf } from '../../../src/model/failure.ts';
import { openNode } from '../../../src/lifecycle/open-node.ts';
import { readInstalledNode } from '../../../src/state/installed-node.ts';
import { fakeHost } from '../support/fake-host.ts';
import { processFiles } from '../support/fake-runtime.ts';
import { DATABASE, JOURNAL, nodeToReset } from '../support/node-to-reset.ts';
import { fakeSession } from '../support/simulation/session.ts';

vi.setConfig({ testTimeout: 120_000 });

const PKI = '/etc/kubernetes/pki';
const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const BACKUPS = '/var/lib/nodeboot/backups';
const COPY = `${BACKUPS}/etcd-member-20300101T0000`;
const ARCHIVE = `${BACKUPS}/before-v1.33.4-20290601T000000Z.tar.gz`;
const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
const POD_UID = '0a1b2c3d-0000-4000-8000-000000000000';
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

  test('whichever file cannot be read, a member that could not leave keeps its data and keys', async () => {
    const attempt = async (isUnreadable: (path: string) => boolean) => {
      const node = await nodeToReset(true, true, false);
      const read = node.disk.read.bind(node.disk);
      node.disk.read = async (path) => (isUnreadable(path) ? Promise.reject(systemError('EIO', path)) : read(path));
      const before = remaining(node);
      const kind = await node.reset().then((result) => result.kind, codeOf);
      return { kind, lost: before.filter((path) => !remaining(node).includes(path)), changes: node.etcd.changes };
    };
    const paths = new Set<string>();
    await attempt((path) => !paths.add(path));
    expect(paths.size).toBeGreaterThan(10);
    for (const path of paths) {
      const kind = expect.toBeOneOf(['refused', 'failed', 'EIO']);
      expect(await attempt((one) => one === path), path).toEqual({ kind, lost: [], changes: [] });
    }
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
    const before = remaining(node);
    expect((await node.reset()).left).toMatch(/etcd-member-\w+: the files of an etcd member/);
    expect(remaining(node)).toEqual(before);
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
    expect(JSON.parse(node.read(JOURNAL)!)).not.toHaveProperty('reset');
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

describe.each(['nodeboot', 'kubeadm'])('on a node of %s', (tool) => {
  async function madeByTool(...up: boolean[]) {
    const node = await nodeToReset(...up);
    if (tool === 'kubeadm') await node.files.remove(JOURNAL);
    return node;
  }

  async function withoutData(...up: boolean[]) {
    const node = await madeByTool(...up);
    await node.files.remove('/var/lib/etcd/member');
    node.apiAnswers = false;
    return node;
  }

  async function debris() {
    const node = await withoutData(false);
    if (tool === 'kubeadm') await node.write({ [KUBELET_CONF]: 'users: [{user: {client-certificate-data: eA==}}]' });
    else
      await node.editJournal(({ run }) => {
        delete run.finishedAt;
        run.phases['wait-control-plane/apiserver'].status = 'failed';
      });
    return node;
  }

  test.each([
    ['two', [false, true], false],
    ['three', [false, true, true], false],
    ['two, without etcd.yaml,', [false, true], true],
    ['three, without etcd.yaml,', [false, true, true], true],
  ])(
    'the founder of %s whose data is not found is refused, and the flag keeps its keys',
    async (_name, up, isMoved) => {
      const node = await withoutData(...up);
      if (isMoved) await node.files.remove(ETCD_MANIFEST);
      await node.write({ [ARCHIVE]: 'text' });
      const before = remaining(node);
      const refusal = await node.reset();
      expect(refusal).toMatchObject({ kind: 'refused', told: expect.stringContaining('is not in /var/lib/etcd') });
      expect(remaining(node)).toEqual(before);

      const { kind, question } = await node.reset({ allowQuorumLoss: true });
      expect([kind, question, node.read(ARCHIVE)]).toEqual(['done', expect.stringContaining(COPY), 'text']);
      expect(question).not.toContain('destroys the cluster');
      expect(copies(node)).toContain(`${PKI}/ca.key`);
      expect([...copies(node), ...node.filesIn(PKI)]).toContain(`${PKI}/etcd/peer.key`);
    },
  );

  test('the debris of an init whose etcd never started needs no flag', async () => {
    const node = await debris();
    expect(await node.reset()).toMatchObject({ kind: 'done', ids: [] });
    expect(remaining(node)).toEqual([]);
  });

  test('a pod from an API server shows that it is no such debris', async () => {
    const node = await debris();
    await node.write({ [`/var/lib/kubelet/pods/${POD_UID}/etc-hosts`]: '' });
    expect(await node.reset()).toMatchObject({ kind: 'refused' });
  });

  test('a control plane without any part of a member needs no API server', async () => {
    const node = await withoutData(false);
    for (const path of [ETCD_MANIFEST, `${PKI}/etcd`]) await node.files.remove(path);
    if (tool === 'nodeboot')
      await node.editJournal(({ settings }) => (settings.cluster.etcd = { external: { endpoints: [] } }));
    expect(await node.reset()).toMatchObject({ kind: 'done', ids: [] });
  });

  test('a control plane that lost /etc/kubernetes is guarded, and keeps its archive', async () => {
    const node = await madeByTool(true, true);
    await node.write({ [ARCHIVE]: 'text' });
    await node.files.remove('/etc/kubernetes');
    expect(await node.reset()).toMatchObject({ kind: 'refused', ids: ['etcd-quorum-guard'] });
    expect(await node.reset({ allowQuorumLoss: true })).toMatchObject({ kind: 'done' });
    expect(node.read(ARCHIVE)).toBe('text');
    expect([...copies(node), ...remaining(node)]).toContain(DATABASE);
  });

  test('a worker with an unrelated etcd needs no flag, and leaves that alone', async () => {
    const node = await madeByTool(true, true);
    const ofWorker = [KUBELET_CONF, `${PKI}/ca.crt`];
    for (const path of node.filesIn('/etc/kubernetes')) if (!ofWorker.includes(path)) await node.files.remove(path);
    if (tool === 'nodeboot') await node.editJournal(({ settings }) => delete settings.localAPIEndpoint);
    node.apiAnswers = false;
    expect(await node.reset()).toMatchObject({ kind: 'done', ids: [] });
    expect([remaining(node), node.etcd.changes]).toEqual([[DATABASE], []]);
  });

  test.each([
    ['--root-ca-file', `--root-ca-file=${PKI}`, '--root-ca-file=/etc/ssl/corp', []],
    ['a patched k8s-certs', `path: ${PKI}\n`, 'path: /etc/ssl/corp\n', ['reset-cert-dir-foreign']],
  ])('the directory of %s is not taken for that of the certificates', async (_name, from, to, ids) => {
    const node = await madeByTool(true);
    for (const name of ['apiserver', 'controller-manager']) {
      const path = `/etc/kubernetes/manifests/kube-${name}.yaml`;
      await node.write({ [path]: node.read(path)!.replace(from, to) });
    }
    expect(node.read('/etc/kubernetes/manifests/kube-controller-manager.yaml')).toContain(to);
    const theirs = { '/etc/ssl/corp/ca.crt': node.read(`${PKI}/front-proxy-ca.crt`)!, '/etc/ssl/corp/ca.key': 'text' };
    await node.write(theirs);
    expect(await readInstalledNode({ ...fakeHost(), files: node.files })).toMatchObject({ certificatesDir: PKI });
    expect(await node.reset()).toMatchObject({ kind: 'done', ids });
    expect([node.filesIn('/etc/ssl/corp'), remaining(node)]).toEqual([Object.keys(theirs), []]);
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
    const theirs = [
      'checkpoints/checkpoint-500.tar',
      'checkpoints/model.pt',
      'photos/cat',
      'plugins/a.jar',
      'pods/notes',
    ];
    const ours = [
      'checkpoints/checkpoint-web_default-nginx-2029-01-01T00:00:00Z.tar',
      'cpu_manager_state',
      'plugins/kubernetes.io/csi/vol_data.json',
      `pods/${POD_UID}/volumes/token`,
      `pods/${'a'.repeat(32)}/etc-hosts`,
    ];
    await node.write({
      [path]: text,
      ...Object.fromEntries([...theirs, ...ours].map((name) => [`/data/${name}`, ''])),
    });
    const { question, left } = await node.reset();
    expect([question, left]).toEqual([expect.stringContaining('  /data: '), expect.stringContaining('model.pt')]);
    expect(node.filesIn('/data')).toEqual(theirs.map((name) => `/data/${name}`));
  });
});

describe('automatic backups', () => {
  const newest = `${BACKUPS}/before-v1.33.4-20290601T000000Z.tar.gz`;
  const older = [`${BACKUPS}/before-v1.34.3-20290101T000000Z.tar.gz`, `${BACKUPS}/before-restore-20290701T000000Z`];
  const oldData = ['', '.2'].map((attempt) => `/var/lib/etcd/member.before-restore-20290701T000000Z${attempt}`);
  const others = ['/var/lib/nodeboot/previous', ...oldData];
  const own = ['before-migration.tar.gz', 'before-move/notes', 'nightly.tar.gz'].map((name) => `${BACKUPS}/${name}`);

  async function resetWithBackups(...up: boolean[]) {
    const node = await nodeToReset(...up);
    const paths = [newest, ...own, older[0], ...[older[1], ...others].map((path) => `${path}/file`)];
    await node.write(Object.fromEntries(paths.map((path) => [path, 'text'])));
    const result = await node.reset();
    for (const path of [newest, ...older, ...others]) expect(result.question).toContain(path);
    return { node, ...result };
  }

  test('go with the node when the cluster lives on', async () => {
    const { node, question } = await resetWithBackups(true, true);
    expect(remaining(node)).toEqual(own);
    expect(question).not.toContain('destroys the cluster');
  });

  test('leave the newest archive when the cluster is destroyed, also through a second reset', async () => {
    const { node, question, left } = await resetWithBackups(true);
    expect(question).toContain('This is the last control plane, so resetting it destroys the cluster');
    expect(left).toContain(`${newest}: the newest`);
    await node.reset();
    expect(remaining(node)).toEqual([newest, ...own].toSorted());
  });
});

describe('pods', () => {
  const uid = POD_UID;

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

  test('of remove-etcd-member on a lone member does not disarm the guard once others have joined', async () => {
    const node = await nodeToReset(true, true);
    const other = node.etcd.members.pop()!;
    expect(await node.reset({ phase: 'remove-etcd-member' })).toMatchObject({ kind: 'done' });
    node.etcd.members.push(other);
    node.etcd.members[0].up = node.apiAnswers = false;
    await node.files.remove('/proc/88');
    for (const phase of [undefined, 'cleanup-node'])
      expect(await node.reset({ phase })).toMatchObject({ kind: 'refused', ids: ['etcd-quorum-guard'] });
  });

  test('that is open stops other commands, but not a backup', async () => {
    const node = await nodeToReset(true);
    await node.editJournal((data) => (data.reset = { criSocket: 'unix:///run/containerd/containerd.sock' }));
    const base = fakeHost({ network: { request: node.api.request } });
    const { session } = fakeSession({ ...base, files: node.files }, base.stop);
    await expect(openNode(session)).rejects.toMatchObject({ findings: [{ id: 'reset-unfinished' }] });
    expect(await openNode(session, { duringReset: true })).toMatchObject({ installed: { role: 'control-plane' } });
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
