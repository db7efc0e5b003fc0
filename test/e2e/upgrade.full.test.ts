import { expect } from 'vitest';
import { awaitMirrorPods, expectPodRuns, initCluster, joinCluster, kubeadmLeniency } from '../lab/cluster.ts';
import { etcdTag } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { asControlPlane, initFirst } from './support/control-planes.ts';
import { commandLineOf } from './support/hand-edits.ts';
import * as life from './support/lifecycle.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const APPLY = ['upgrade', 'apply', `v${NEW}`, '--yes'];
const old = { kubernetes: OLD };

const proxyImage = (cp: Host) => cp.kubectl('-n', 'kube-system', 'get', 'ds', 'kube-proxy', '-o', 'jsonpath={..image}');
const serverVersion = async (cp: Host) => JSON.parse(await cp.kubectl('get', '--raw', '/version')).gitVersion;
const kubeletVersions = (cp: Host) => cp.kubectl('get', 'nodes', '-o', 'jsonpath={..kubeletVersion}');

async function upgradeKubelet(host: Host): Promise<string[]> {
  await host.installKubernetes(NEW);
  return (await life.outcomeOf(host, ['upgrade', 'node', '--ignore-preflight-errors=NodeDrained'])).ids;
}

test('a control plane on OpenRC and a worker are upgraded, through a failure and a kill', async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp', { ...old, init: 'openrc' }), lab.host('worker', old)]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  await worker.must(`sed -i 's/"$/ --register-schedulable=true"/' /var/lib/kubelet/kubeadm-flags.env`);
  const expectWitnesses = await life.plantWitnesses(cp, 'worker');
  const [files, etcd] = [await life.nodeFiles(cp), await life.processOf(cp, 'etcd')];

  expect((await life.outcomeOf(cp, ['upgrade', 'apply', 'v1.35.0', '--force'], 2)).ids).toContain('upgrade-skew');
  expect((await life.outcomeOf(worker, APPLY, 2)).ids).toEqual(['node-has-other-role']);
  expect((await life.outcomeOf(cp, APPLY, 2)).ids[0]).toMatch(/^(registry|image)-/);
  await Promise.all([cp, worker].map((host) => host.installKubernetes(NEW, [])));
  await awaitMirrorPods(cp);
  expect((await life.outcomeOf(cp, ['upgrade', 'plan'])).components).toContainEqual({
    name: 'kube-apiserver',
    nodeName: 'cp',
    currentVersion: `v${OLD}`,
    newVersion: `v${NEW}`,
  });
  await life.outcomeOf(cp, [...APPLY, '--dry-run']);
  expect(await life.nodeFiles(cp)).toBe(files);

  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: '--no-such-flag' }];
  await cp.write('/root/patches/kube-controller-manager+json.json', JSON.stringify(patch));
  expect((await life.outcomeOf(cp, [...APPLY, '--patches', '/root/patches'], 1)).ids).toEqual([
    'component-unknown-flag',
    'rolled-back',
  ]);
  expect(await life.nodeFiles(cp)).toBe(files);
  expect(await serverVersion(cp)).toBe(`v${OLD}`);

  await life.killAt(cp, APPLY, /stop the container/);
  expect((await life.outcomeOf(cp, ['status'], 1)).unfinishedChange.command).toBe('upgrade');
  expect((await life.outcomeOf(cp, ['reconfigure', '--yes'], 2)).ids).toEqual(['change-unfinished']);
  const { backup, stderr } = await life.outcomeOf(cp, APPLY);
  expect(stderr).toContain('Resuming the upgrade');
  expect(await cp.must(`tar -xzOf ${backup} files/etc/kubernetes/manifests/kube-apiserver.yaml`)).toContain(OLD);
  expect(await serverVersion(cp)).toBe(`v${NEW}`);
  expect(await life.processOf(cp, 'etcd')).toBe(etcd);
  expect(await proxyImage(cp)).toContain(NEW);
  expect(await life.outcomeOf(cp, APPLY)).toMatchObject({ changed: false, ids: [] });

  await cp.installKubernetes(NEW);
  await cp.kubectl('drain', 'cp', '--ignore-daemonsets');
  expect((await life.outcomeOf(cp, ['upgrade', 'node'])).ids).toEqual([]);
  await cp.kubectl('uncordon', 'cp');
  await worker.installKubernetes(NEW);
  expect((await life.outcomeOf(worker, ['upgrade', 'node'], 2)).ids).toContain('node-not-drained');
  expect(await upgradeKubelet(worker)).toEqual(['upgrade-drops-setting', 'node-not-drained']);
  expect(await kubeletVersions(cp)).toBe(`v${NEW} v${NEW}`);
  await expectWitnesses();
  await expectPodRuns(cp, 'worker');
  expect(await life.outcomeOf(worker, ['upgrade', 'node', '--yes'])).toMatchObject({ changed: false });
});

test("kubeadm's two control planes are upgraded, with a hand edit kept, and the addons last", async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1', old), lab.host('cp2', old)]);
  await initFirst(cp1, { tool: 'kubeadm' });
  await joinCluster(cp2, cp1, { tool: 'kubeadm', args: asControlPlane });
  const expectWitnesses = await life.plantWitnesses(cp1, 'cp2');
  await Promise.all([cp1, cp2].map((host) => host.installKubernetes(NEW, [])));
  await cp1.must(`sed -i '/- kube-scheduler$/a\\    - --v=3' /etc/kubernetes/manifests/kube-scheduler.yaml`);
  await cp1.kubectl('-n', 'kube-system', 'set', 'resources', 'ds/kube-proxy', '--requests=cpu=7m');

  const first = await life.outcomeOf(cp1, APPLY);
  expect(first.ids).toEqual([]);
  expect(Object.values(first.keptEdits)).toEqual([[expect.stringContaining('--v')]]);
  expect(await commandLineOf(cp1, 'kube-scheduler')).toContain('--v=3');
  expect(first.controlPlanesLeft).toEqual(['cp2']);
  expect(await proxyImage(cp1)).toContain(OLD);

  expect((await life.outcomeOf(cp2, ['upgrade', 'node'])).ids).toEqual([]);
  expect(await proxyImage(cp1)).toContain(NEW);
  expect(await cp1.kubectl('-n', 'kube-system', 'get', 'ds', 'kube-proxy', '-o', 'jsonpath={..requests.cpu}')).toBe(
    '7m',
  );
  await expectWitnesses();
});

test('an upgrade that skips the API server keeps the kubelets back, until it is run whole', async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp', old), lab.host('worker', old)]);
  await initFirst(cp, { tool: 'kubeadm' });
  await joinCluster(worker, cp);
  await cp.installKubernetes(NEW, []);
  const partial = await cp.nodeboot(...APPLY, '--skip-phases', 'control-plane');
  expect(partial.status, partial.stderr).toBe(0);
  expect(partial.stdout).toContain('run the same command here again');
  expect(partial.stdout).not.toContain('upgrade node');

  await Promise.all([cp, worker].map((host) => host.installKubernetes(NEW)));
  const undrained = '--ignore-preflight-errors=NodeDrained';
  expect((await life.outcomeOf(worker, ['upgrade', 'node', undrained], 2)).ids).toEqual(['upgrade-skew']);
  for (const args of [
    ['upgrade', 'node', '--skip-phases', 'control-plane', undrained],
    ['upgrade', 'apply', 'phase', 'kubelet-restart', undrained],
  ])
    expect((await life.outcomeOf(cp, args, 2)).ids).toEqual(['upgrade-skew']);
  expect([await serverVersion(cp), await kubeletVersions(cp)]).toEqual([`v${OLD}`, `v${OLD} v${OLD}`]);

  await life.outcomeOf(cp, APPLY);
  for (const host of [cp, worker]) await upgradeKubelet(host);
  expect([await serverVersion(cp), await kubeletVersions(cp)]).toEqual([`v${NEW}`, `v${NEW} v${NEW}`]);
});

test('real kubeadm upgrades a cluster that nodeboot made', async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp', old), lab.host('worker', { ...old, init: 'openrc' })]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  const expectWitnesses = await life.plantWitnesses(cp, 'worker');
  await Promise.all([cp, worker].map((host) => host.installKubernetes(NEW, ['kubeadm'])));

  await cp.must(['kubeadm', ...APPLY, ...kubeadmLeniency]);
  expect(await serverVersion(cp)).toBe(`v${NEW}`);
  await upgradeKubelet(worker);
  expect(await kubeletVersions(cp)).toBe(`v${OLD} v${NEW}`);
  await expectWitnesses();
  expect(await life.outcomeOf(cp, ['reconfigure'])).toMatchObject({ ids: [] });
});

test('a rollback leaves a newer etcd that has run, and takes back one that never did', async ({ lab }) => {
  const cp = await lab.host('cp');
  await initCluster(cp);
  const expectWitnesses = await life.plantWitnesses(cp, 'cp');
  // The same program under a higher tag: what is tested is the decision, which goes by the tag.
  await cp.must(`ctr -n k8s.io images tag registry.k8s.io/etcd:${etcdTag} registry.k8s.io/etcd:3.5.99-0`);
  const etcdImage = () => cp.must(`grep image: /etc/kubernetes/manifests/etcd.yaml`);
  const extraArgs = [{ name: 'no-such-flag', value: 'x' }];

  const neverRan = await life.reconfigure(
    cp,
    { cluster: { etcd: { local: { imageTag: '3.5.99-0', extraArgs } } } },
    { status: 1 },
  );
  expect(neverRan.ids).toEqual(['component-unknown-flag', 'rolled-back']);
  expect(await etcdImage()).toContain(etcdTag);

  const hasRun = await life.reconfigure(
    cp,
    { cluster: { etcd: { local: { imageTag: '3.5.99-0' } }, apiServer: { extraArgs } } },
    { status: 1 },
  );
  expect(hasRun.ids).toEqual(['component-unknown-flag', 'etcd-not-rolled-back', 'rolled-back']);
  expect(await etcdImage()).toContain('3.5.99-0');
  await eventually(expectWitnesses);

  await life.reconfigure(cp, {});
  expect(await etcdImage()).toContain('3.5.99-0');
});
