import { expect, test } from 'vitest';
import { runRemove } from '../../../phases/cluster/remove.ts';
import { runClusterReset } from '../../../phases/cluster/reset.ts';
import { clusterStatus } from '../../../src/remote/inspect.ts';
import { apply, run, runningCluster } from './support.ts';

const remove = (world, word: string, options = {}) =>
  run(world, options, (session, context) => runRemove(session, context, word, {}));
const heartbeat = (name: string) => `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`;

test('a running node is drained, reset and deleted, and then is not there', async () => {
  const world = await runningCluster();
  expect((await remove(world, 'cp1')).log).toEqual(['cp1 drain', 'cp1 reset']);
  expect([world.nodeOf('cp1'), world.members.size]).toEqual([undefined, 2]);
  expect(await remove(world, 'cp1')).toMatchObject({ kind: undefined, log: [] });
});

test.for(['isUnreachable', 'node'])(
  'a control plane that is lost or blank (%s) leaves etcd, and can be replaced',
  async (field) => {
    const world = await runningCluster();
    Object.assign(world.hosts.get('cp1')!, { [field]: field === 'isUnreachable' || undefined });
    expect((await remove(world, 'cp1')).log).toEqual(['cp2 etcd remove']);
    expect([world.nodeOf('cp1'), world.members.size]).toEqual([undefined, 2]);
    world.add('cp1', { address: '10.0.0.11' });
    expect((await apply(world)).log.at(-1)).toBe('cp1 join');
  },
);

test.for([[['cp1']], [['cp1', 'w1']]])(
  'a node that runs but cannot be reset is refused, with the hosts %s',
  async ([names]) => {
    const world = await runningCluster('cp1 w1');
    world.hosts.get('w1')!.isUnreachable = true;
    let beats = 0;
    world.objects.set(heartbeat('w1'), { toJSON: () => ({ spec: { renewTime: beats++ } }) });
    const { kind, ids, log } = await remove(world, 'w1', { names });
    expect([kind, ids.at(-1), log]).toEqual(['refused', 'host-still-running', []]);
  },
);

test('the last control plane and an unknown name are refused', async () => {
  const world = await runningCluster('cp1 w1');
  expect(await remove(world, 'cp1')).toMatchObject({ kind: 'refused', ids: ['change-unsafe'], log: [] });
  expect(await remove(world, 'w9')).toMatchObject({
    kind: 'invalid',
    findings: [{ cause: expect.stringContaining('cp1, w1') }],
  });
});

test('reset takes the workers first, and no host while one is of another cluster', async () => {
  const world = await runningCluster();
  const reset = () => run(world, {}, (session, context) => runClusterReset(session, context, {}));
  world.hosts.get('w2')!.node!.ca = 'sha256:other';
  expect(await reset()).toMatchObject({ kind: 'refused', log: [] });
  delete world.hosts.get('w2')!.node;
  expect((await reset()).log).toEqual(['w1 reset', 'cp2 reset', 'cp3 reset', 'cp1 reset']);
});

test('status goes on past an unreachable host, and names two holders', async () => {
  const world = await runningCluster();
  world.hosts.get('w1')!.isUnreachable = world.hosts.get('cp3')!.holdsAddress = true;
  const { result, findings } = await run(world, {}, (_session, context) => clusterStatus(context));
  expect(result.map(({ state }) => state)).toEqual(['healthy', 'healthy', 'healthy', 'unreachable', 'healthy']);
  expect(findings).toMatchObject([{ id: 'ssh-unreachable' }, { cause: expect.stringContaining('cp1 and cp3') }]);
});

test('a name that the file gives to the wrong host removes nothing of another node', async () => {
  const world = await runningCluster();
  const entries = { cp2: { name: 'cp3' }, cp3: { name: 'cp2' } };
  expect((await remove(world, 'cp3', { entries })).log).toEqual(['cp3 drain', 'cp3 reset']);
  expect([[...world.members].map(({ hostname }) => hostname), !!world.nodeOf('cp2')]).toEqual([['cp1', 'cp2'], true]);
});

test("the host whose own address is the cluster's endpoint is refused", async () => {
  const world = await runningCluster();
  world.endpoint = `${world.hosts.get('cp1')!.address}:6443`;
  expect(await remove(world, 'cp1')).toMatchObject({ kind: 'refused', ids: ['change-unsafe'], log: [] });
});

test('a running etcd member that the file omits is refused, also by its address', async () => {
  const world = await runningCluster();
  const { ids, log } = await remove(world, world.hosts.get('cp3')!.address, { names: ['cp1', 'cp2'] });
  expect([ids, log]).toEqual([['host-still-running'], []]);
});

test('a lost host that no Node can be matched with is not reported as gone', async () => {
  const world = await runningCluster();
  const { kind, findings } = await remove(world, 'cp3.example.com', {
    names: ['cp1', 'cp2', 'cp3.example.com', 'w1', 'w2'],
  });
  expect([kind, findings[0]?.cause]).toEqual(['invalid', expect.stringMatching(/its Node: cp3\.$/)]);
});
