import { beforeAll, describe, expect, test } from 'vitest';
import { BACKUPS_DIR } from '../../../src/model/paths.ts';
import { meaningOf } from '../support/simulation/meaning.ts';
import { cleanHost, CONFIG, hostToJoin, World, type State } from '../support/simulation/world.ts';

const JOURNAL = '/var/lib/nodeboot/state.json';
const SCHEDULER = '/etc/kubernetes/manifests/kube-scheduler.yaml';
const STORED = '/api/v1/namespaces/kube-system/configmaps/kubeadm-config';

let finished: State;

/** The finished node, but for the group that `certs` gives one certificate when it cannot count on the binding. */
function withCertsRunAlone() {
  const meaning = meaningOf(finished);
  const file = meaning.files['/etc/kubernetes/pki/apiserver-kubelet-client.crt'];
  file[1] = file[1].replace(',[],', ',["kubeadm:cluster-admins"],');
  return meaning;
}

beforeAll(async () => {
  const world = new World(cleanHost());
  await world.run('init');
  finished = world.state();
});

/** Runs a command that has to be refused, and sees that nothing was touched. */
async function expectRefusal(world: World, id: string, command, flags = {}) {
  const effects: string[] = [];
  world.beforeEffect = (effect) => effects.push(effect);
  const { failure } = await world.run(command, flags);
  world.beforeEffect = () => {};
  expect(failure).toMatchObject({ kind: 'refused', findings: [{ id }] });
  expect(effects).toEqual([]);
  return failure!.findings[0]!;
}

describe('init on a finished node', () => {
  test('has no effect at all, and gives the same join command', async () => {
    const world = new World(cleanHost());
    const first = await world.run('init');
    world.beforeEffect = (effect) => expect.unreachable(effect);
    const again = await world.run('init');
    expect(again).toMatchObject({ changed: [], ids: [], result: { wasSetUp: true } });
    expect(again.result).toHaveProperty('join.token', (first.result as { join }).join.token);
  });

  test('keeps no secret in the journal', () => {
    expect(JSON.parse(new World(finished).read(JOURNAL)!)).not.toHaveProperty('secrets');
    expect(new World(finished).read(JOURNAL)).not.toMatch(/[a-z0-9]{6}\.[a-z0-9]{16}/);
  });

  test.each([
    '/etc/kubernetes/pki/apiserver.crt',
    '/etc/kubernetes/pki/etcd/peer.key',
    '/etc/kubernetes/admin.conf',
    '/etc/kubernetes/kubelet.conf',
    '/etc/kubernetes/manifests/kube-apiserver.yaml',
    '/etc/kubernetes/manifests/etcd.yaml',
    SCHEDULER,
    '/var/lib/kubelet/config.yaml',
    '/etc/systemd/system/kubelet.service',
  ])('makes %s again', async (path) => {
    const world = new World(finished);
    await world.files.remove(path);
    const { failure, changed } = await world.run('init');
    expect([failure, changed.length]).toEqual([undefined, 1]);
    expect(meaningOf(world.state())).toEqual(meaningOf(finished));
  });

  test('makes a missing manifest from the stored configuration, at the version that the node runs', async () => {
    const world = new World(finished);
    const stored = structuredClone(world.api.objects.get(STORED));
    stored.data.ClusterConfiguration = stored.data.ClusterConfiguration.replace(
      'scheduler: {}',
      'scheduler: {extraArgs: [{name: v, value: "3"}]}',
    );
    world.api.objects.set(STORED, stored);
    const apiServer = '/etc/kubernetes/manifests/kube-apiserver.yaml';
    await world.files.write(apiServer, world.read(apiServer)!.replace('v1.34.3', 'v1.34.9'), 0o600);
    await world.files.remove(SCHEDULER);
    await world.run('init');
    expect(world.read(SCHEDULER)).toMatch(/kube-scheduler:v1\.34\.9[\s\S]*--v=3/);
  });

  test('leaves a hand edit, a stopped kubelet and a super-admin.conf that was put away', async () => {
    const world = new World({ ...finished, kubeletRuns: false });
    await world.files.write(SCHEDULER, world.read(SCHEDULER)!.replace('--leader-elect=true', '--v=2'), 0o600);
    await world.files.remove('/etc/kubernetes/super-admin.conf');
    world.beforeEffect = (effect) => expect.unreachable(effect);
    expect((await world.run('init')).ids.toSorted()).toEqual(['file-drift', 'kubelet-not-running']);
  });

  test('refuses a different configuration, with the difference', async () => {
    const finding = await expectRefusal(new World(finished), 'configuration-differs', 'init', {
      'pod-network-cidr': '10.9.0.0/16',
    });
    expect(finding.evidence[0]!.lines).toEqual(['networking.podSubnet: "10.244.0.0/16" → "10.9.0.0/16"']);
  });

  test.each([
    ['/etc/kubernetes/pki/ca.crt', 'ca-lost'],
    ['/var/lib/etcd/member', 'etcd-data-lost'],
  ])('refuses to go on without %s', async (path, id) => {
    const world = new World({ ...finished, kubeletRuns: false });
    await world.files.remove(path);
    await expectRefusal(world, id, 'init');
  });

  test('overwrites for a phase that is asked for by name, from the settings that the node has', async () => {
    const world = new World(finished);
    await world.files.write(SCHEDULER, 'kind: Pod\n', 0o600);
    await world.run('init', { phase: 'control-plane', config: undefined });
    const [copies] = await world.files.list(BACKUPS_DIR);
    expect(await world.files.read(`${BACKUPS_DIR}/${copies}${SCHEDULER}`)).toBe('kind: Pod\n');
    await world.files.remove(BACKUPS_DIR);
    expect(meaningOf(world.state())).toEqual(meaningOf(finished));
  });
});

describe('the journal', () => {
  test.each([
    ['lost', undefined],
    ['damaged', '{"formatVersion": 1, "ru'],
  ])('when %s, lets a node be gone on from only with --adopt', async (_how, text) => {
    const world = new World(finished);
    await (text ? world.files.write(JOURNAL, text, 0o600) : world.files.remove(JOURNAL));
    expect((await expectRefusal(world, 'node-not-ours', 'init')).cause).toMatch(
      /a Ready control plane of the working cluster/,
    );
    expect(await world.run('init', { adopt: true })).toMatchObject({ failure: undefined, changed: [] });
    expect(await world.run('init')).toMatchObject({ failure: undefined, changed: [] });
    expect(world.read(`${JOURNAL}.damaged`)).toBe(text);
  });

  test('when lost from an attempt, shows it as debris, which --adopt finishes', async () => {
    const world = new World(cleanHost());
    for (const phase of ['certs', 'etcd']) await world.run('init', { phase });
    await world.files.remove(JOURNAL);
    expect((await expectRefusal(world, 'node-not-ours', 'init')).cause).toMatch(/partly set-up/);
    await world.run('init', { adopt: true });
    expect(meaningOf(world.state())).toEqual(withCertsRunAlone());
  });

  test('of a newer format is refused', async () => {
    await expectRefusal(new World(cleanHost({ [JOURNAL]: '{"formatVersion": 2}' })), 'journal-too-new', 'init');
  });

  test('that kubeadm reset left behind is known as stale', async () => {
    const world = new World({ ...finished, objects: new Map(), kubeletRuns: false });
    for (const directory of ['/etc/kubernetes', '/var/lib/kubelet', '/var/lib/etcd'])
      await world.files.empty(directory);
    expect(await world.run('init')).toMatchObject({
      failure: undefined,
      ids: ['journal-stale'],
      result: { wasSetUp: false },
    });
  });
});

describe('an unfinished init', () => {
  async function stoppedIn(effect: RegExp) {
    const world = new World(cleanHost());
    world.beforeEffect = (what) => {
      if (effect.test(what)) throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
    };
    await expect(world.run('init')).rejects.toThrow('no space');
    return new World(world.state());
  }

  test('says what it resumes, and makes again what a correction touches', async () => {
    const world = await stoppedIn(/create .*kube-scheduler/);
    const { said } = await world.run('init', { 'apiserver-cert-extra-sans': ['api.example.test'] });
    expect(said).toEqual([
      expect.stringMatching(
        /^Resuming the init of .*stopped in control-plane\/scheduler, with a new apiServer.certSANs/,
      ),
    ]);
    expect(meaningOf(world.state()).files['/etc/kubernetes/pki/apiserver.crt'][1]).toContain('api.example.test');
  });

  test('takes a new service range before the API server has run, and not after', async () => {
    const flags = { 'service-cidr': '10.100.0.0/16' };
    expect((await (await stoppedIn(/create .*kube-apiserver.yaml/)).run('init', flags)).failure).toBeUndefined();
    const finding = await expectRefusal(await stoppedIn(/create .*kube-scheduler/), 'change-too-late', 'init', flags);
    expect(finding.cause).toMatch(/^networking.serviceSubnet can no longer change: Services have/);
  });

  test('done one phase at a time ends as a finished node', async () => {
    const world = new World(cleanHost());
    const phases =
      'preflight certs kubeconfig etcd control-plane kubelet-start wait-control-plane upload-config mark-control-plane bootstrap-token addon';
    for (const phase of phases.split(' ')) expect((await world.run('init', { phase })).failure).toBeUndefined();
    // The node is finished before its addons, whose base is then worked out from the settings.
    const expected = withCertsRunAlone();
    const { generated } = expected.files['/var/lib/nodeboot/state.json'][1];
    for (const name of ['DaemonSet/kube-proxy', 'Deployment/coredns']) delete generated[name];
    expect(meaningOf(world.state())).toEqual(expected);
  });
});

describe('join on a finished worker', () => {
  async function joined() {
    const { state, flags } = await hostToJoin();
    const world = new World(state);
    await world.run('join', flags);
    return { world, flags };
  }

  test('needs no live token, even to make its kubeconfig and CA again', async () => {
    const { world, flags } = await joined();
    world.api.objects.delete('/api/v1/namespaces/kube-public/configmaps/cluster-info');
    const before = meaningOf(world.state());
    expect(await world.run('join', flags)).toMatchObject({ failure: undefined, changed: [] });
    for (const path of ['/etc/kubernetes/kubelet.conf', '/etc/kubernetes/pki/ca.crt']) {
      await world.files.remove(path);
      expect(await world.run('join', flags)).toMatchObject({ failure: undefined, changed: ['kubelet-start'] });
    }
    expect(meaningOf(world.state())).toEqual(before);
  });

  test("refuses another cluster's command, another name, and another role", async () => {
    const { world, flags } = await joined();
    await expectRefusal(world, 'node-in-other-cluster', 'join', (await hostToJoin()).flags);
    await expectRefusal(world, 'configuration-differs', 'join', { ...flags, 'node-name': 'other' });
    await expectRefusal(world, 'node-has-other-role', 'join', { ...flags, 'control-plane': true });
    await expectRefusal(world, 'node-has-other-role', 'init');
  });

  test('refuses a name that a Ready node has', async () => {
    const { state, flags } = await hostToJoin();
    await expectRefusal(new World(state), 'node-name-taken', 'join', { ...flags, 'node-name': 'node1' });
  });
});

test('a preview has no effect, shows no secret, and is empty once it has been applied', async () => {
  const { state, flags } = await hostToJoin();
  const cases = [
    ['init', cleanHost({ '/root/cluster.yaml': CONFIG }), {}],
    ['join', state, flags],
    ['reset', finished, {}],
  ] as const;
  for (const [command, start, given] of cases) {
    const world = new World(start);
    world.beforeEffect = (effect) => expect.unreachable(effect);
    const { preview } = await world.run(command, { ...given, dryRun: true });
    const shown = preview!.files.filter(({ path }) => path !== JOURNAL);
    expect(shown.map(({ path }) => path)).toContain('/var/lib/kubelet/config.yaml');
    expect(JSON.stringify(shown)).not.toMatch(/MIG|MHc|LS0tLS1CRUdJTi/);
    world.beforeEffect = () => {};
    await world.run(command, given);
    const last = (await world.run(command, { ...given, dryRun: true })).preview!;
    expect([last.files, last.actions], command).toEqual([[], []]);
  }
});
