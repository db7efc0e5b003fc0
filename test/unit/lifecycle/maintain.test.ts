import { expect, test } from 'vitest';
import { checkMaintenance } from '../../../src/diagnosis/checks/maintenance.ts';
import { completeCluster } from '../../../src/config/cluster-defaults.ts';
import { hasChanges } from '../../../src/lifecycle/maintain/maintain.ts';
import { fakeHost } from '../support/fake-host.ts';
import { configure, later, nodeWithSecret } from '../support/simulation/maintained.ts';
import type { RunningNode } from '../support/simulation/running-node.ts';

const [HOUR, DAY] = [3600_000, 86_400_000];
const DIRECTORY = '/var/backups/nodeboot';

async function nodeWith(fields: string, programs = {}) {
  const node = Object.assign(await nodeWithSecret(), { programs });
  expect((await configure(node, fields)).failure).toBeUndefined();
  return node;
}

async function statusOf(node: RunningNode, flags = {}) {
  const { result, failure } = await node.run('maintain', flags);
  expect(failure).toBeUndefined();
  return result.map(({ status }) => status).join();
}

const eventsOf = (node: RunningNode) =>
  [...node.api.objects.values()]
    .filter(({ kind }) => kind === 'Event')
    .map(({ reason, count }) => `${reason} ${count}`);

test('a dry run reports a change while a duty is due', async () => {
  const node = await nodeWith('backups: {keep: 2}');
  const changes: boolean[] = [];
  for (const dryRun of [true, true, false, true])
    changes.push(hasChanges((await node.run('maintain', { dryRun })).result));
  expect(changes).toEqual([true, true, true, false]);
});

test("only this node's own oldest archives are pruned", async () => {
  let node = await nodeWith('backups: {keep: 2}');
  const others = ['mine.tar.gz', 'node1-0badc0de-20200101T000000Z.tar.gz', 'node2-0badc0de-20200101T000000Z.tar.gz'];
  for (const name of others) await node.files.write(`${DIRECTORY}/${name}`, 'kept', 0o600);
  const statuses: string[] = [];
  for (let run = 0; run < 5; run++, node = later(node, 7 * HOUR)) statuses.push(await statusOf(node));
  expect(statuses).toEqual(['done', 'not-due', 'done', 'not-due', 'done']);
  const names = await node.files.list(DIRECTORY);
  expect(names).toEqual(expect.arrayContaining(others));
  expect(names).toHaveLength(5);
  expect(eventsOf(node)).toEqual(['BackupDone 3']);
});

test('an incomplete backup prunes nothing, and is tried again at longer pauses', async () => {
  let node = await nodeWith('backups: {keep: 1}');
  await statusOf(node);
  const before = await node.files.list(DIRECTORY);
  await node.files.remove('/etc/kubernetes/pki/sa.pub');
  node = later(node, DAY);
  const statuses: string[] = [];
  for (let run = 0; run < 6; run++, node = later(node, 290_000))
    statuses.push(await statusOf(node, { scheduled: true }));
  expect(statuses).toEqual(['failed', 'failed', 'postponed', 'failed', 'postponed', 'postponed']);
  expect(await statusOf(node)).toBe('failed');
  expect(await node.files.list(DIRECTORY)).toEqual(expect.arrayContaining(before));
  expect(eventsOf(node)).toContain('BackupFailed 4');
});

test('a backup does not fill the disk of etcd', async () => {
  const node = await nodeWith('backups: {}');
  node.disk.space = async () => ({ totalBytes: 1 << 30, freeBytes: 100 << 20, totalInodes: 0, freeInodes: 0 });
  expect((await node.run('maintain')).result).toEqual([{ name: 'backup', status: 'failed', note: 'backup-no-space' }]);
});

test('the command gets an archive until it succeeds, and then no more', async () => {
  const calls: string[][] = [];
  const upload = (args: string[]) => ({ status: calls.push(args) === 1 ? 1 : 0 });
  const node = await nodeWith('backups: {command: [upload, "a b; c"]}', { upload });
  expect([await statusOf(node), await statusOf(node), await statusOf(node)]).toEqual(['failed', 'done', 'not-due']);
  const [archive] = await node.files.list(DIRECTORY);
  expect(calls).toEqual(Array(2).fill(['a b; c', `${DIRECTORY}/${archive}`]));
});

test('certificates are renewed at half their life, unless another control plane is down', async () => {
  const young = later(await nodeWith('renewCertificates: true'), 180 * DAY);
  expect(await statusOf(young)).toBe('not-due');
  const node = later(young, 5 * DAY);
  const before = node.read('/etc/kubernetes/pki/apiserver.crt');
  const labels = { 'node-role.kubernetes.io/control-plane': '' };
  node.api.objects.set('/api/v1/nodes/node2', { metadata: { name: 'node2', labels } });
  expect((await node.run('maintain')).result).toMatchObject([{ status: 'failed', note: 'control-plane-unhealthy' }]);
  expect(node.read('/etc/kubernetes/pki/apiserver.crt')).toBe(before);
  node.api.objects.delete('/api/v1/nodes/node2');
  expect([await statusOf(node), await statusOf(node)]).toEqual(['done', 'not-due']);
  expect(node.read('/etc/kubernetes/pki/apiserver.crt')).not.toBe(before);
});

test("it leaves a node alone during an operator's unfinished change", async () => {
  const node = await nodeWith('backups: {}');
  await node.edit('/var/lib/nodeboot/state.json', (text) => {
    const journal = JSON.parse(text);
    return JSON.stringify({
      ...journal,
      change: { command: 'upgrade', startedAt: '2030', from: journal.settings, to: journal.settings },
    });
  });
  expect(await statusOf(node)).toBe('postponed');
  expect(await node.files.list(DIRECTORY)).toEqual([]);
});

test.for([
  ['/usr/local/bin/nodeboot', {}, []],
  ['/tmp/nodeboot', {}, ['ScheduledProgram']],
  ['/usr/local/bin/nodeboot', { command: ['missing'] }, ['Backups']],
  ['/usr/local/bin/nodeboot', { directory: '/tmp/nodeboot' }, ['Backups']],
] as const)('preflight for %s with %j', async ([program, backups, checks]) => {
  const host = fakeHost({
    files: { '/usr/local/bin/nodeboot': '', '/tmp/nodeboot': '' },
    machine: { self: [program] },
  });
  await host.files.chmod('/tmp', 0o1777);
  const settings = { cluster: completeCluster({}, 'v1.34.3'), kubelet: {}, proxy: {}, nodeboot: { backups } as {} };
  expect(await checkMaintenance(host, settings)).toMatchObject(
    checks.map((check) => ({ id: 'maintenance-unusable', check })),
  );
});
