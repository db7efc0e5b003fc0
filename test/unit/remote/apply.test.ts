import { describe, expect, test } from 'vitest';
import { apply, blankHosts, runningCluster } from './support.ts';

const NEWER = { cluster: { kubernetesVersion: 'v1.34.3' } };
const FLAG = { cluster: { apiServer: { extraArgs: [{ name: 'v', value: '3' }] } } };
const cordonedIn = (world) => [...world.hosts.keys()].filter((name) => world.nodeOf(name)?.spec.unschedulable);

describe('a new cluster', () => {
  test('is created and joined, keeps no token or Lease, and then has nothing to do', async () => {
    const world = blankHosts();
    expect(await apply(world, { dryRun: true })).toMatchObject({
      result: [[{ change: 'init' }], { length: 4 }],
      log: [],
    });
    const { log, kind } = await apply(world);
    expect([kind, log[0], log.slice(1).toSorted()]).toEqual([
      undefined,
      'cp1 init',
      ['cp2 join', 'cp3 join', 'w1 join', 'w2 join'],
    ]);
    expect([...world.tokens, ...[...world.objects.keys()].filter((path) => path.includes('leases'))]).toEqual([]);
    expect(JSON.stringify(world.commandLines)).not.toMatch(/[a-z0-9]{6}\.[a-z0-9]{16}|[0-9a-f]{64}/);
    expect(await apply(world)).toMatchObject({ result: [], log: [], ids: [] });
  });

  test('is not begun if preflight fails anywhere, and hosts with the same fault share a finding', async () => {
    const world = blankHosts();
    world.before = (entry) => (/^w. preflight/.test(entry) ? 'swap-enabled' : undefined);
    expect(await apply(world)).toMatchObject({
      kind: 'refused',
      log: [],
      findings: [{ id: 'swap-enabled', hosts: ['w1', 'w2'] }],
    });
  });

  test('lets the other joins finish when one fails, removes its token, and resumes with that host', async () => {
    const world = blankHosts();
    world.before = (entry) => (entry === 'w2 join' ? 'kubelet-broken' : undefined);
    expect(await apply(world)).toMatchObject({ kind: 'failed', findings: [{ hosts: ['w2'] }], log: { length: 5 } });
    expect(world.tokens.size).toBe(0);
    world.before = () => {};
    expect((await apply(world)).log).toEqual(['cp1 token create', 'w2 join']);
    expect(world.tokens.size).toBe(0);
  });
});

test.for([
  ['an unreachable host', 'ssh-unreachable', (world) => (world.hosts.get('w1').isUnreachable = true)],
  ['two hosts of one name', 'host-duplicate', (world) => (world.add('w3').hostname = 'W1')],
  ['one host twice', 'host-duplicate', (world) => world.hosts.set('alias', world.hosts.get('w1'))],
  ['a host of another cluster', 'hosts-of-two-clusters', (world) => (world.hosts.get('w1').node.ca = 'sha256:other')],
  [
    'workers without their control planes',
    'hosts-of-two-clusters',
    (world) => [...world.members].map((one) => delete one.node),
  ],
  ['a blank etcd member', 'host-replaced', (world) => delete world.hosts.get('cp1').node],
  [
    "a blank host at a member's address",
    'host-replaced',
    (world) => world.hosts.set('cp2', { ...world.hosts.get('cp2'), hostname: 'new', node: undefined }),
  ],
  ['another role', 'host-differs', (world) => (world.hosts.get('w1').node.role = 'control-plane')],
  ['a second operator', 'cluster-busy', (world) => (world.hosts.get('cp3').isLocked = true)],
  ['an unhealthy node', 'node-unhealthy', (world) => (world.hosts.get('w2').isUnhealthy = true)],
  ['an older version', 'upgrade-skew', (world) => (world.stored.version = 'v1.35.0')],
] as const)('%s is refused before any change', async ([, id, disturb]) => {
  const world = await runningCluster();
  disturb(world);
  const { kind, ids, log } = await apply(world, NEWER);
  expect([kind, ids.at(-1), log]).toEqual(['refused', id, []]);
  expect(world.hosts.get('cp1')!.isLocked).toBe(false);
});

test('a node that the file omits is reported, and stays', async () => {
  const world = await runningCluster();
  expect(await apply(world, { names: ['cp1', 'cp2', 'w1'] })).toMatchObject({
    kind: undefined,
    findings: [{ id: 'node-not-listed', cause: expect.stringContaining('cp3, w2') }],
    log: [],
  });
});

describe('new settings', () => {
  test('are not what a ClusterConfiguration with only a version asks for', async () => {
    const world = await runningCluster();
    await apply(world, FLAG);
    expect((await apply(world)).log).toEqual([]);
  });

  test('stop at a node that they break, although one that was unhealthy before is ignored', async () => {
    const world = await runningCluster();
    world.hosts.get('w1')!.isUnhealthy = true;
    world.before = (entry) => void (world.hosts.get('cp2')!.isUnhealthy ||= entry === 'cp2 reconfigure');
    expect(await apply(world, { ...FLAG, ignored: ['all'] })).toMatchObject({
      kind: 'failed',
      log: ['cp2 reconfigure'],
    });
  });

  test('go to one control plane at a time, and last to the holder of the address', async () => {
    const world = await runningCluster();
    expect((await apply(world, FLAG)).log).toEqual(['cp2 reconfigure', 'cp3 reconfigure', 'cp1 reconfigure']);
    expect((await apply(world, FLAG)).log).toEqual([]);
  });

  test('stop at the first node that is unhealthy afterwards', async () => {
    const world = await runningCluster();
    world.before = (entry) => void (world.hosts.get('cp2')!.isUnhealthy ||= entry === 'cp2 reconfigure');
    expect(await apply(world, FLAG)).toMatchObject({
      kind: 'failed',
      ids: ['kubelet-not-running', 'node-unhealthy'],
      log: ['cp2 reconfigure'],
    });
    expect((await apply(world, { ...FLAG, ignored: ['NodeHealth'] })).log).toEqual([
      'cp3 reconfigure',
      'cp1 reconfigure',
    ]);
  });
});

describe('an upgrade', () => {
  test('that was rolled back for a flag goes through once the file has dropped it', async () => {
    const world = await runningCluster('cp1 w1', { ownsKubelet: true });
    await apply(world, FLAG);
    world.before = (entry) =>
      entry === 'cp1 upgrade apply' && world.stored.settings.includes('extraArgs')
        ? 'component-unknown-flag'
        : undefined;
    expect((await apply(world, { cluster: { ...FLAG.cluster, ...NEWER.cluster } })).kind).toBe('failed');
    const { kind, log } = await apply(world, { cluster: { ...NEWER.cluster, apiServer: {} } });
    expect([kind, log[0]]).toEqual([undefined, 'cp1 reconfigure']);
  });

  test('reaches the last control plane, which upgrades the addons, once the mirror pods before it are new', async () => {
    const world = await runningCluster('cp1 cp2', { ownsKubelet: true });
    const stale = (world.hosts.get('cp2')!.staleMirrorPod = { version: 'v1.33.4', reads: 5 });
    let readsLeft;
    world.before = (entry) => {
      if (entry === 'cp1 upgrade node') readsLeft = stale.reads;
    };
    expect((await apply(world, NEWER)).ids).toEqual([]);
    expect(readsLeft).toBeLessThan(0);
  });

  test('warns that the addons stay behind if a mirror pod never becomes new', async () => {
    const world = await runningCluster('cp1 cp2', { ownsKubelet: true });
    world.hosts.get('cp2')!.staleMirrorPod = { version: 'v1.33.4', reads: Infinity };
    expect((await apply(world, NEWER)).ids).toContain('addon-not-upgraded');
  });

  test('comes back to a control plane whose mirror pod an earlier run left old, though it was not cordoned', async () => {
    const world = await runningCluster('cp1 cp2', { ownsKubelet: false });
    world.before = (entry) => (entry === 'cp1 upgrade node' ? 'swap-enabled' : undefined);
    expect((await apply(world, NEWER)).ids).toContain('swap-enabled');
    world.before = () => {};
    world.hosts.get('cp2')!.staleMirrorPod = { version: 'v1.33.4', reads: Infinity };
    const { kind, log, ids } = await apply(world, NEWER);
    expect([kind, log]).toEqual([undefined, ['cp2 upgrade apply', 'cp1 upgrade node']]);
    expect(ids).toContain('addon-not-upgraded');
  });

  test.for([
    ['v1.33.4', ["upgrade again, since its API server's mirror pod does not show v1.34.3"]],
    ['v1.34.4', []],
  ] as const)('plans for an upgraded control plane whose mirror pod shows %s', async ([version, summaries]) => {
    const world = await runningCluster('cp1 cp2', { ownsKubelet: false });
    world.before = (entry) => (entry === 'cp1 upgrade node' ? 'swap-enabled' : undefined);
    await apply(world, NEWER);
    world.before = () => {};
    world.hosts.get('cp2')!.staleMirrorPod = { version, reads: Infinity };
    const { result } = await apply(world, { ...NEWER, dryRun: true });
    const planned = result.flat().filter(({ host }) => host.name === 'cp2');
    expect(planned.map(({ summary }) => summary)).toEqual(summaries);
  });

  test('drains each node, takes workers in batches, and joins new hosts last', async () => {
    const world = await runningCluster('cp1 cp2 w1 w2 w3', { ownsKubelet: true });
    world.add('w4');
    let mostAtOnce = 0;
    world.before = () => void (mostAtOnce = Math.max(mostAtOnce, cordonedIn(world).length));
    const { log, ids } = await apply(world, { ...NEWER, fields: { batchSize: 2 } });
    expect(ids).toEqual([]);
    expect(log.slice(0, 4)).toEqual(['cp2 drain', 'cp2 upgrade apply', 'cp1 drain', 'cp1 upgrade node']);
    expect(log.slice(8)).toEqual(['w3 drain', 'w3 upgrade node', 'cp1 token create', 'w4 join']);
    expect([mostAtOnce, cordonedIn(world)]).toEqual([2, []]);
  });

  test("runs the file's command for a packaged kubelet, and without one says so and leaves it", async () => {
    const world = await runningCluster('cp1 w1');
    expect(await apply(world, NEWER)).toMatchObject({
      ids: ['kubelet-not-upgraded'],
      log: ['cp1 upgrade apply', 'w1 upgrade node'],
    });
    expect(await apply(world, NEWER)).toMatchObject({ ids: ['kubelet-not-upgraded'], log: [] });
    const { log } = await apply(world, { ...NEWER, fields: { upgradeKubelet: 'apt-get install kubelet' } });
    expect(log.slice(-3)).toEqual(['w1 drain', 'w1 upgradeKubelet', 'w1 upgrade node']);
    expect(world.nodeOf('cp1')?.status?.nodeInfo?.kubeletVersion).toBe('v1.34.3');
  });

  test("keeps somebody else's cordon, and takes back its own if the drain fails", async () => {
    const world = await runningCluster('cp1 w1 w2', { ownsKubelet: true });
    world.nodeOf('w1')!.spec!.unschedulable = true;
    world.before = (entry) => (entry === 'w2 drain' ? 'fails' : undefined);
    expect(await apply(world, NEWER)).toMatchObject({
      kind: 'failed',
      findings: [{ id: 'drain-failed', cause: expect.stringContaining('disruption budget') }],
    });
    expect(cordonedIn(world)).toEqual(['w1']);
  });

  test('is finished by the next run, whichever of its commands fails', async () => {
    const options = { cluster: { ...NEWER.cluster, ...FLAG.cluster }, fields: { upgradeKubelet: 'true' } };
    const { log } = await apply(await runningCluster(), options);
    expect(log.length).toBeGreaterThan(15);
    for (const failing of log.filter((entry) => !entry.endsWith('upgradeKubelet'))) {
      const world = await runningCluster();
      world.before = (entry) => (entry === failing ? 'command-failed' : undefined);
      expect((await apply(world, options)).kind, failing).toBe('failed');
      world.before = () => {};
      expect((await apply(world, options)).kind, failing).toBeUndefined();
      expect([cordonedIn(world), (await apply(world, options)).result], failing).toEqual([[], []]);
      expect([...world.hosts.values()].map(({ kubelet }) => kubelet)).toEqual(Array(5).fill('v1.34.3'));
    }
  });
});

test("labels and taints follow the entry, and other people's stay", async () => {
  const world = await runningCluster('cp1 w1');
  const theirs = { key: 'theirs', effect: 'NoSchedule' };
  const ours = { key: 'gpu', value: 'yes', effect: 'NoSchedule' };
  Object.assign(world.nodeOf('w1')!, { metadata: { name: 'w1', labels: { theirs: '' } }, spec: { taints: [theirs] } });
  world.nodeOf('cp1')!.spec!.taints = [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }];
  const entries = {
    cp1: { taints: [] },
    w1: { labels: { 'node-role.kubernetes.io/worker': '', rack: '7' }, taints: [ours] },
  };
  await apply(world, { entries });
  expect(world.nodeOf('cp1')?.spec?.taints).toEqual([]);
  expect(world.nodeOf('w1')).toMatchObject({
    metadata: { labels: { theirs: '', rack: '7' } },
    spec: { taints: [theirs, ours] },
  });
  expect((await apply(world, { entries })).result).toEqual([]);
  await apply(world);
  expect([world.nodeOf('w1')?.metadata, world.nodeOf('w1')?.spec]).toEqual([
    { name: 'w1', labels: { theirs: '' }, annotations: {} },
    { taints: [theirs] },
  ]);
});

test('the number of remote commands grows as the number of hosts', async () => {
  const countFor = async (workers: number) => {
    const names = Array.from({ length: workers }, (_item, index) => `w${index}`);
    const world = await runningCluster(`cp1 ${names.join(' ')}`, { ownsKubelet: true });
    await apply(world, NEWER);
    return world.commandLines.length;
  };
  const [twenty, forty, eighty] = [await countFor(20), await countFor(40), await countFor(80)];
  expect(eighty - forty).toBe(2 * (forty - twenty));
});
