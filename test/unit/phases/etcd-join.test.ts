import { expect, test } from 'vitest';
import { checkEtcdStep, etcdJoinStep } from '../../../phases/join/etcd.ts';
import { completeCluster } from '../../../src/config/cluster-defaults.ts';
import { DEFAULT_TIMEOUTS } from '../../../src/config/defaults.ts';
import { readLocalMember } from '../../../src/etcd/local.ts';
import { renderClusterInfo } from '../../../src/kube/cluster-info.ts';
import { failed } from '../../../src/model/failure.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { failsWith } from '../kube/support.ts';
import { fakeEtcd } from '../support/fake-etcd.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';

const MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const WAL = '/var/lib/etcd/member/wal/0.wal';

/** A joining node whose kubelet starts etcd as soon as there is a manifest, unless `broken` is set. */
function joiner(etcd, number: number, files = {}) {
  const node = { name: `cp${number}`, address: `192.0.2.${number}`, broken: false, beforeRequest: () => {} };
  async function request(sent) {
    node.beforeRequest();
    // The mirror pods are not there yet.
    const endpoints = etcd.members.map(({ address }) => ({ addresses: [address] }));
    if (sent.url.includes(':6443')) return { status: 200, headers: {}, body: JSON.stringify({ items: [], endpoints }) };
    const member = etcd.members.find(({ address }) => address === node.address);
    const local = await readLocalMember(host.files);
    if (member && !member.up && !node.broken && local?.initialCluster.length === etcd.members.length) {
      await host.files.write(WAL, member.id, 0o600);
      Object.assign(member, { name: node.name, up: true });
    }
    return etcd.request(sent);
  }
  const pems = ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key'];
  const host = fakeHost({
    network: { request, connect: async () => {} },
    files: {
      '/etc/kubernetes/admin.conf': renderClusterInfo({ server: 'https://api.example:6443', ca: 'pem' }),
      ...Object.fromEntries(pems.map((name) => [`/etc/kubernetes/pki/etcd/${name}`, 'pem'])),
      ...files,
    },
  });
  const look = async () => (node.broken ? Promise.reject(failed('internal-error', 'etcd exits.')) : {});
  const told = fakeContext(host);
  async function run(step = etcdJoinStep, overrides = {}) {
    const settings = {
      cluster: completeCluster({}, 'v1.34.3'),
      node: { name: node.name },
      localAPIEndpoint: { advertiseAddress: node.address, bindPort: 6443 },
      timeouts: DEFAULT_TIMEOUTS,
    };
    const watch = async () => ({ over: () => ({ look, explainTimeout: async () => undefined }) });
    const journal = await openJournal(host.files);
    return step.run({
      ...told,
      settings,
      journal,
      watch,
      overwrite: true,
      kubeconfigDir: '/etc/kubernetes',
      ...overrides,
    });
  }
  return Object.assign(node, { host, told, run });
}

const voters = (etcd) => etcd.members.filter(({ learner, up }) => up && !learner).map(({ name }) => name);

test('a node joins as a learner, and running again changes nothing', async () => {
  const etcd = fakeEtcd(true);
  const node = joiner(etcd, 2);
  await node.run(checkEtcdStep);
  expect(await node.run()).toMatchObject({ status: 'changed' });
  expect(etcd.changes).toEqual(['add 192.0.2.2', 'promote 192.0.2.2']);
  expect((await openJournal(node.host.files)).data.etcdMember).toBeUndefined();

  await joiner(etcd, 3).run();
  node.host.effects.length = 0;
  expect(await node.run()).toMatchObject({ status: 'unchanged' });
  expect(node.host.effects).toEqual([]);
});

test('a join that is killed at any request finishes, and etcd keeps its quorum all along', async () => {
  for (let limit = 0, killed = true; killed; limit++) {
    const etcd = fakeEtcd(true);
    const node = joiner(etcd, 2);
    let left = limit;
    node.beforeRequest = () => {
      if (left-- <= 0) throw new Error('killed');
    };
    killed = await node.run().then(
      () => false,
      () => true,
    );
    expect(etcd.hasQuorum()).toBe(true);
    node.beforeRequest = () => {};
    await node.run(checkEtcdStep);
    await node.run();
    expect(etcd.changes).toEqual(['add 192.0.2.2', 'promote 192.0.2.2']);
  }
});

test('two joins at once both finish', async () => {
  const etcd = fakeEtcd(true);
  await Promise.all([joiner(etcd, 2).run(), joiner(etcd, 3).run()]);
  expect(voters(etcd).toSorted()).toEqual(['cp1', 'cp2', 'cp3']);
});

test('a learner that cannot start is taken back, and what it left does not stop the next attempt', async () => {
  const etcd = fakeEtcd(true);
  const node = Object.assign(joiner(etcd, 2), { broken: true });
  await expect(node.run()).rejects.toThrow('etcd exits.');
  expect(etcd.changes).toEqual(['add 192.0.2.2', 'remove 192.0.2.2']);

  await node.host.files.write('/var/lib/etcd/member/leftover', '', 0o600);
  node.broken = false;
  await node.run();
  expect(voters(etcd)).toEqual(['cp1', 'cp2']);
  expect(await node.host.files.exists('/var/lib/etcd/member/leftover')).toBe(false);
});

test('a corrected address replaces the learner at the old one', async () => {
  const etcd = fakeEtcd(true);
  const node = joiner(etcd, 9);
  node.beforeRequest = () => {
    if (etcd.changes.length > 0) throw new Error('killed');
  };
  await expect(node.run()).rejects.toThrow('killed');
  await Object.assign(node, { address: '192.0.2.2', beforeRequest: () => {} }).run();
  expect(etcd.changes).toEqual(['add 192.0.2.9', 'remove 192.0.2.9', 'add 192.0.2.2', 'promote 192.0.2.2']);
});

test('a dead member is named with the command that removes it', async () => {
  const node = joiner(fakeEtcd(true, true, false), 4);
  await expect(node.run(checkEtcdStep)).rejects.toMatchObject(failsWith('failed', 'etcd-member-dead', 'cp3 is down'));
  expect(node.told.reasons[0].remedies).toMatchObject([{ argv: ['nodeboot', 'etcd', 'remove', 'cp3'] }]);
});

test.each([
  ['address', { address: '192.0.2.3' }, [true, true, false], /still has the member cp3/],
  ['name', { name: 'cp2' }, [true, true], /healthy member named cp2/],
])("another member's %s is refused at once", async (_what, identity, up, cause) => {
  const node = Object.assign(joiner(fakeEtcd(...up), 4), identity);
  await expect(node.run(checkEtcdStep)).rejects.toMatchObject(failsWith('failed', 'etcd-member-conflict', cause));
  expect(node.host.clock.elapsed()).toBe(0);
});

test('data that this join did not make is never deleted', async () => {
  const etcd = fakeEtcd(true);
  const node = joiner(etcd, 2, { [WAL]: 'precious' });
  await expect(node.run()).rejects.toMatchObject(failsWith('failed', 'etcd-data-foreign'));
  expect([...etcd.changes, ...node.host.effects]).toEqual([]);
});

test('a finished node gets a lost manifest back, unless its member was removed', async () => {
  const etcd = fakeEtcd(true, true);
  const node = joiner(etcd, 3);
  await node.run();
  const manifest = await node.host.files.read(MANIFEST);
  await node.host.files.remove(MANIFEST);
  await node.run({ run: etcdJoinStep.repair }, { overwrite: false });
  expect(await node.host.files.read(MANIFEST)).toBe(manifest);

  etcd.members.pop();
  await node.host.files.remove(MANIFEST);
  expect(await node.run({ run: etcdJoinStep.repair }, { overwrite: false })).toMatchObject({ status: 'unchanged' });
  expect(etcd.members).toHaveLength(2);
});
