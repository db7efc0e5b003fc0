import { expect, test } from 'vitest';
import { failed } from '../../../src/model/failure.ts';
import { configOf, madeNode, RunningNode } from '../support/simulation/running-node.ts';

const [BACKUP, RESTORE] = ['backup /root/b.tar.gz', 'restore /root/b.tar.gz'];
const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const made = await madeNode();

test('each newer file that a restore replaces is named, with its copy', async () => {
  const node = new RunningNode(made);
  const paths = ['/etc/default/kubelet', '/etc/systemd/system/kubelet.service.d/20-own.conf'];
  for (const path of paths) await node.edit(path, () => '# older\n');
  expect((await node.run(BACKUP)).result.gaps).toEqual([]);
  for (const path of paths) await node.edit(path, () => '# newer\n');

  const { result, said } = await node.run(RESTORE);
  expect(result.replaced.map(({ path }) => path)).toEqual(paths);
  for (const { path, copy } of result.replaced) {
    expect(said).toContain(`${path} (copy: ${copy})`);
    expect([node.read(path), node.read(copy)]).toEqual(['# older\n', '# newer\n']);
  }
});

test("of etcd's earlier data the newest two stay, and the first of a restore that took several attempts", async () => {
  let node = new RunningNode(made);
  const setAside = async () => (await node.files.list('/var/lib/etcd')).filter((name) => name.startsWith('member.'));
  await node.run(BACKUP);
  for (const name of ['member', 'member.before-restore-mine']) node.disk.appear(`/var/lib/etcd/${name}/wal`);
  const finished: string[] = [];
  for (let run = 0; run < 3; run++) finished.push((await node.run(RESTORE)).result.setAside.at(-1).split('/').at(-1));
  expect(await setAside()).toEqual([...finished.slice(1), 'member.before-restore-mine']);

  await node.files.write('/var/lib/etcd/member/witness', 'from before', 0o600);
  node.beforeEffect = (what) => {
    if (/^systemctl (re)?start/.test(what)) throw failed('restore-failed', 'The kubelet does not start.');
  };
  for (let run = 0; run < 4; run++) expect((await node.run(RESTORE)).failure).toBeDefined();
  node = new RunningNode(node.state());
  expect((await node.run(RESTORE)).failure).toBeUndefined();
  const [first, ...rest] = await setAside();
  expect(rest).toEqual([`${first}.4`, `${first}.5`, 'member.before-restore-mine']);
  expect(node.read(`/var/lib/etcd/${first}/witness`)).toBe('from before');
});

test.each([
  ['in place', 'http://proxy.example:3128', []],
  ['in place', 'http://me:hunter2@proxy.example:3128', []],
  [
    'on an empty host',
    'http://proxy.example:3128',
    ['/etc/kubernetes', '/etc/nodeboot', '/var/lib/nodeboot', '/var/lib/kubelet'],
  ],
  [
    'on an empty host',
    'http://me:hunter2@proxy.example:3128',
    ['/etc/kubernetes', '/etc/nodeboot', '/var/lib/nodeboot', '/var/lib/kubelet'],
  ],
])('a node that is restored %s from a shell with no proxy keeps %s', async (_where, proxy, lost) => {
  const environment = { HTTPS_PROXY: proxy, NO_PROXY: '192.0.2.0/24,10.0.0.0/8,.svc' };
  const node = new RunningNode(await madeNode(configOf(), { environment }));
  const proxies = () => [node.read('/etc/nodeboot/kubelet.env'), node.document(API_SERVER).spec.containers[0].env];
  const before = proxies();
  expect(before[0]).toContain(proxy);
  await node.run(BACKUP);
  for (const path of lost) await node.files.remove(path);
  if (lost.length > 0) node.processes.clear();
  expect((await node.run(RESTORE)).failure).toBeUndefined();
  expect(proxies()).toEqual(before);
});

test('a restore can be previewed on an empty host', async () => {
  const node = new RunningNode(made);
  await node.run(BACKUP);
  for (const path of ['/etc/kubernetes', '/var/lib/nodeboot', '/var/lib/kubelet']) await node.files.remove(path);
  node.processes.clear();
  expect((await node.run(RESTORE, { dryRun: true })).failure).toBeUndefined();
  expect(await node.files.exists('/etc/kubernetes')).toBe(false);
});
