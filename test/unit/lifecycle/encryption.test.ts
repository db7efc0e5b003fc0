import { expect, test } from 'vitest';
import { configure, nodeWithSecret } from '../support/simulation/maintained.ts';
import { CONFIG_FILE, KEY_FILE, RunningNode, type NodeState } from '../support/simulation/running-node.ts';

const KEYRING = '/api/v1/namespaces/kube-system/secrets/nodeboot-encryption';
const keysIn = (text = ''): string[] => [...new Set(text.match(/key-[0-9a-f]{12}/g))];
const storedKeys = (node: RunningNode) => keysIn(Object.values(node.stored).join());
const stageOf = (node: RunningNode) => atob(node.object(KEYRING).data.stage);

function expectReadable(node: RunningNode, what: string) {
  const loaded = node.processes.get('kube-apiserver')?.read[KEY_FILE] ?? node.read(KEY_FILE);
  for (const text of [loaded, node.read(KEY_FILE)])
    expect(keysIn(text), what).toEqual(expect.arrayContaining(storedKeys(node)));
}

function expectFinished(node: RunningNode, what = '') {
  expect(stageOf(node), what).toBe('done');
  expect(new Set(Object.values(node.stored)), what).toEqual(
    new Set([`k8s:enc:secretbox:v1:${keysIn(node.read(KEY_FILE)).join()}:`]),
  );
  expect(node.stale(), what).toEqual([]);
}

async function encrypted() {
  const node = await nodeWithSecret();
  expect((await configure(node, 'encryptSecrets: true')).failure).toBeUndefined();
  return node;
}

/** As each kill and power cut would leave it. */
function statesOf(node: RunningNode, oneIn: number) {
  const cases: [string, NodeState][] = [];
  let count = 0;
  node.beforeEffect = (effect) => {
    expectReadable(node, effect);
    if (count++ % oneIn === 0 || !effect.includes('/'))
      cases.push([`kill before ${effect}`, node.state()], [`power cut before ${effect}`, node.state(() => false)]);
  };
  return cases;
}

test('turning it on is finished by a rerun, wherever it is killed', async () => {
  const node = await nodeWithSecret();
  await node.edit(CONFIG_FILE, () => 'apiVersion: nodeboot/v1\nkind: NodebootConfiguration\nencryptSecrets: true');
  const cases = statesOf(node, 41);
  await node.run('reconfigure', { config: CONFIG_FILE });
  expectFinished(node);
  for (const [what, state] of cases) {
    const rerun = new RunningNode(state);
    rerun.beforeEffect = () => expectReadable(rerun, what);
    expect((await rerun.run('reconfigure', { config: CONFIG_FILE })).failure, what).toBeUndefined();
    expectFinished(rerun, what);
  }
});

test('a rotation is finished by a rerun or by maintain, wherever it is killed', async () => {
  const node = await encrypted();
  const before = storedKeys(node);
  const cases = statesOf(node, 11);
  await node.run('rotate');
  expectFinished(node);
  for (const [index, [what, state]] of cases.entries()) {
    const rerun = new RunningNode(state);
    rerun.beforeEffect = () => expectReadable(rerun, what);
    const command = index % 3 === 0 ? 'maintain' : 'rotate';
    expect(
      (await rerun.run(command)).findings.filter(({ severity }) => severity === 'error'),
      what,
    ).toEqual([]);
    expectFinished(rerun, what);
    if (command === 'rotate') expect(storedKeys(rerun), what).not.toEqual(before);
  }
});

function addControlPlane(node: RunningNode, annotations = {}) {
  const labels = { 'node-role.kubernetes.io/control-plane': '' };
  node.api.objects.set('/api/v1/nodes/node2', { metadata: { name: 'node2', labels, annotations } });
}

test('nothing is encrypted until every control plane has the key', async () => {
  const node = await nodeWithSecret();
  addControlPlane(node);
  const { findings } = await configure(node, 'encryptSecrets: true');
  expect(findings).toContainEqual(
    expect.objectContaining({ id: 'encryption-unfinished', cause: expect.stringContaining('node2') }),
  );
  expect([stageOf(node), storedKeys(node)]).toEqual(['add-key', []]);
  expect((await node.run('maintain')).result).toEqual([{ name: 'encryption', status: 'not-due' }]);
});

test('a rotation does not begin while a control plane lacks the key, or is down', async () => {
  const node = await encrypted();
  addControlPlane(node);
  expect((await node.run('rotate')).failure).toMatchObject({
    kind: 'refused',
    findings: [{ id: 'encryption-unfinished' }],
  });
  addControlPlane(node, node.object('/api/v1/nodes/node1').metadata.annotations);
  expect((await node.run('rotate')).failure).toMatchObject({
    kind: 'refused',
    findings: [{ id: 'control-plane-unhealthy' }],
  });
  expectFinished(node);
});

test('an old copy of the shared Secret does not take away the key that is in use', async () => {
  const node = await encrypted();
  const old = node.object(KEYRING);
  await node.run('rotate');
  node.api.objects.set(KEYRING, old);
  for (const command of ['maintain', 'reconfigure']) {
    expect((await node.run(command)).findings[0]?.cause).toContain('but Secrets are encrypted with it');
    expectReadable(node, command);
  }
});

test('a dry run shows no key, and changes nothing', async () => {
  const node = await encrypted();
  await node.files.remove(KEY_FILE);
  const { preview } = await node.run('reconfigure', { dryRun: true });
  const secret = /secret: (\S+)/.exec(node.processes.get('kube-apiserver')!.read[KEY_FILE]!)![1]!;
  expect(JSON.stringify(preview)).toContain(KEY_FILE);
  expect(JSON.stringify(preview)).not.toContain(secret.slice(1, 20));
  expect(node.read(KEY_FILE)).toBeUndefined();
});
