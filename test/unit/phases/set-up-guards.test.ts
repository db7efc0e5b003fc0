// What init, join and status make of pods that would do harm, of reads that fail, and of a CA under rotation.
import { beforeAll, describe, expect, test } from 'vitest';
import { readStatus } from '../../../src/node/status.ts';
import { initWorkflow } from '../../../phases/init/workflow.ts';
import { joinWorkflow } from '../../../phases/join/workflow.ts';
import { statusText } from '../../../src/output/status-text.ts';
import { newCa } from '../pki/support.ts';
import { fakeHost } from '../support/fake-host.ts';
import { fakeSession } from '../support/simulation/session.ts';
import { cleanHost, CONFIG, hostToJoin, NOW, World, type State } from '../support/simulation/world.ts';

const JOURNAL = '/var/lib/nodeboot/state.json';
const CA = '/etc/kubernetes/pki/ca.crt';
const SCHEDULER = '/etc/kubernetes/manifests/kube-scheduler.yaml';

let finished: State;
beforeAll(async () => {
  const world = new World(cleanHost());
  await world.run('init');
  finished = world.state();
});

async function expectRefusal(world: World, id: string, command, flags = {}) {
  world.beforeEffect = (effect) => expect.unreachable(effect);
  const { failure } = await world.run(command, flags);
  world.beforeEffect = () => {};
  expect(failure).toMatchObject({ kind: 'refused', findings: [{ id }] });
}

/** Lets so many reads of the stored configuration through, and fails the rest. */
function failStoredReads(world: World, allowed: number) {
  const { request } = world.api;
  world.api.request = async (sent) =>
    sent.url.includes('kubeadm-config') && allowed-- <= 0 ? world.api.refusal(500, 'etcd is busy') : request(sent);
}

async function withoutJournal(state: State) {
  const world = new World(state);
  await world.files.remove(JOURNAL);
  return world;
}

async function joinedWorker() {
  const { state, flags } = await hostToJoin();
  const world = new World(state);
  await world.run('join', flags);
  return world.state();
}

describe('init judges the pods that it would write', () => {
  const patched = (name: string, patch: object) => new World(cleanHost({ [`/p/${name}.json`]: JSON.stringify(patch) }));

  test("etcd's data in its container is refused, unless the check is ignored", async () => {
    const extraArgs = 'etcd: {local: {extraArgs: [{name: data-dir, value: /data}]}}\n';
    const world = new World(cleanHost({ '/root/cluster.yaml': CONFIG + extraArgs }));
    await expectRefusal(world, 'written-path-not-kept', 'init');
    expect((await world.run('init', { 'ignore-preflight-errors': ['WrittenPaths'] })).failure).toBeUndefined();
  });

  test('a patch gets round nothing', async () => {
    const args = ['--audit-policy-file=/etc/kubernetes/pki/audit.yaml'];
    const lacking = patched('kube-apiserver', { spec: { containers: [{ name: 'kube-apiserver', args }] } });
    await expectRefusal(lacking, 'pod-input-missing', 'init', { patches: '/p' });

    const moved = patched('etcd', { spec: { volumes: [{ name: 'etcd-data', hostPath: { path: '/srv/old' } }] } });
    await moved.files.write('/srv/old/member/wal', '', 0o600);
    await expectRefusal(moved, 'etcd-directory-not-empty', 'init', { patches: '/p' });
  });
});

describe('after a failed read of the stored configuration', () => {
  test.each([0, 1])(
    'init --adopt records and applies no default, when read %d is the first to fail',
    async (allowed) => {
      const world = await withoutJournal(finished);
      failStoredReads(world, allowed);
      await expectRefusal(world, 'settings-unknown', 'init', { adopt: true, config: undefined });
    },
  );

  test('--config stands in', async () => {
    const world = await withoutJournal(finished);
    await world.files.remove(SCHEDULER);
    failStoredReads(world, 1);
    expect(await world.run('init', { adopt: true })).toMatchObject({ changed: ['control-plane/scheduler'] });
    expect(JSON.parse(world.read(JOURNAL)!).settings.cluster.networking.podSubnet).toBe('10.244.0.0/16');
  });

  test.each([0, 1])('join --adopt and a phase of join refuse too, from read %d on', async (allowed) => {
    const state = await joinedWorker();
    const [adopted, phased] = [await withoutJournal(state), await withoutJournal(state)];
    failStoredReads(adopted, allowed);
    await expectRefusal(adopted, 'settings-unknown', 'join', { adopt: true });
    failStoredReads(phased, 0);
    await expectRefusal(phased, 'settings-unknown', 'join', { phase: 'kubelet-start' });
  });
});

test('a worker is adopted without a token, and its --init-system is recorded', async () => {
  const world = await withoutJournal(await joinedWorker());
  expect(await world.run('join', { adopt: true, initSystem: 'systemd' })).toMatchObject({
    failure: undefined,
    changed: [],
  });
  expect(JSON.parse(world.read(JOURNAL)!)).toMatchObject({ initSystem: 'systemd', run: { command: 'join' } });
});

test('a host that is no node still needs the join command with --adopt', async () => {
  const world = new World(cleanHost());
  world.beforeEffect = (effect) => expect.unreachable(effect);
  expect((await world.run('join', { adopt: true })).failure).toMatchObject({ kind: 'invalid' });
});

describe('a CA under rotation', () => {
  test("keeps the journal, and another cluster's CA does not", async () => {
    const world = new World(await joinedWorker());
    const [old, next] = [world.read(CA), await newCa()];
    await world.files.write(CA, next + old, 0o644);
    expect(await world.run('join', { adopt: true, initSystem: 'systemd' })).toMatchObject({ ids: [], said: [] });
    // That run saved the journal, which from then on knows the new CA.
    await world.files.write(CA, next, 0o644);
    expect((await world.run('join', { adopt: true })).ids).not.toContain('journal-stale');
    await world.files.write(CA, await newCa(), 0o644);
    expect((await world.run('join', { adopt: true })).ids).toContain('journal-stale');
  });

  test('is no leftover on a joining worker, and stays as it is', async () => {
    const { state, flags } = await hostToJoin();
    const world = new World(state);
    const bundle = (await newCa()) + new World({ ...state, entries: state.controlPlane! }).read(CA);
    await world.files.write(CA, bundle, 0o644);
    expect((await world.run('join', flags)).failure).toBeUndefined();
    expect(world.read(CA)).toBe(bundle);
  });
});

describe('status', () => {
  async function statusOf(world: World) {
    const host = { ...fakeHost({ now: NOW }), files: world.files };
    const { session, findings } = fakeSession(host, host.stop);
    return { status: await readStatus(session, { init: initWorkflow, join: joinWorkflow }), findings };
  }

  test.each([
    ['working', true, 'none'],
    ['working', false, 'nodeboot doctor'],
    ['unknown', true, 'nodeboot doctor'],
    ['debris', true, 'init or join with --adopt, or nodeboot reset'],
  ])("of kubeadm's %s node that is healthy: %s, next is %s", async (condition, healthy, next) => {
    const { status } = await statusOf(await withoutJournal(finished));
    expect(status).toMatchObject({ state: 'foreign', condition: 'unknown', next: [], healthy: false });
    expect(statusText({ ...status, condition, healthy })).toMatch(new RegExp(`Next step +${next}$`));
  });

  test.each([
    [{}, ['has a vote']],
    [{ etcdMember: { peerUrl: 'https://192.0.2.10:2380' } }, ['may have a vote']],
    [{ run: { finishedAt: '2030-01-01T00:00:00Z' } }, []],
  ])("names an unfinished join's etcd member: %j", async (more, words) => {
    const world = new World(finished);
    const journal = JSON.parse(world.read(JOURNAL)!);
    const run = { ...journal.run, command: 'join', finishedAt: undefined, ...more.run };
    await world.files.write(JOURNAL, JSON.stringify({ ...journal, ...more, run }), 0o600);
    expect((await statusOf(world)).findings.filter(({ severity }) => severity === 'warning')).toMatchObject(
      words.map((text) => ({ id: 'join-left-etcd-member', cause: expect.stringContaining(text) })),
    );
  });
});

test.each([
  ['init', {}, {}, '1'],
  ['init phase preflight', { phase: 'preflight' }, {}, '0'],
  [
    'init on a host that has it off on purpose',
    {},
    { '/etc/sysctl.d/vms.conf': 'net.bridge.bridge-nf-call-iptables = 0' },
    '0',
  ],
])("%s leaves the bridge's filter as it should", async (_what, flags, files, value) => {
  const path = '/proc/sys/net/bridge/bridge-nf-call-iptables';
  const world = new World(cleanHost({ [path]: '0\n', ...files }));
  await world.run('init', flags);
  expect(world.read(path)?.trim()).toBe(value);
});

test('init does not wait for what only a cloud provider, installed later, can make work', async () => {
  const world = new World(cleanHost());
  world.api.objects.set('/api/v1/nodes/node1', {
    spec: { taints: [{ key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' }] },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  const request = world.api.request;
  world.api.request = async (sent) =>
    sent.url.includes('/proxy/') ? world.api.refusal(400, 'address not allowed') : request(sent);
  expect((await world.run('init')).failure).toBeUndefined();
});
