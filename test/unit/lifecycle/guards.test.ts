// Changes that have to be refused, whichever way they come in.
import { beforeAll, expect, test } from 'vitest';
import { JOURNAL_FILE, KUBELET_CONFIG, manifestPath } from '../../../src/model/paths.ts';
import { issueAuthority } from '../../../src/pki/issue.ts';
import { generateKey } from '../../../src/pki/key-maker.ts';
import { privateKeyPem } from '../../../src/pki/keys.ts';
import * as edits from '../support/simulation/edits.ts';
import { BAD_FLAG, configOf, madeNode, NEW, RunningNode } from '../support/simulation/running-node.ts';

const { API_SERVER, KUBEADM_CONFIG, SCHEDULER, encryptionConfig, flagsOf, killedAt, nodeFiles, reconfigure } = edits;
const APPLY = `upgrade apply ${NEW}`;
const args = (name: string, value: string) => `extraArgs: [{name: ${name}, value: "${value}"}]`;
const kubelet = (body: string) => `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n${body}\n`;
const kubeletFlag = (name: string, value: string) =>
  `apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration: {kubeletExtraArgs: [{name: ${name}, value: ${value}}]}`;
const encrypting = (file: string, more = '') =>
  configOf(`apiServer: {${args('encryption-provider-config', `/etc/kubernetes/pki/${file}`)}}\n${more}`);

let made;
beforeAll(async () => void (made = await madeNode()));

async function expectRefusal(node: RunningNode, run: () => ReturnType<RunningNode['run']>, id: string, cause = '') {
  const before = [nodeFiles(node), node.read(JOURNAL_FILE), new Map(node.api.objects)];
  node.started.length = 0;
  const { failure } = await run();
  expect(failure).toMatchObject({ kind: 'refused', message: expect.stringContaining(cause) });
  expect(failure!.findings[0]!.id).toBe(id);
  expect([nodeFiles(node), node.read(JOURNAL_FILE), node.api.objects, ...node.started]).toEqual(before);
}

test.each([
  ['--data-dir', configOf(`etcd: {local: {${args('data-dir', '/var/lib/etcd/other')}}}`)],
  ['--wal-dir', configOf(`etcd: {local: {extraEnvs: [{name: ETCD_WAL_DIR, value: /var/lib/etcd/wal}]}}`)],
  ['--force-new-cluster', configOf(`etcd: {local: {${args('force-new-cluster', 'true')}}}`)],
  ['--force-new-cluster', configOf(`etcd: {local: {extraEnvs: [{name: ETCD_FORCE_NEW_CLUSTER, value: "1"}]}}`)],
  ['--etcd-prefix', configOf(`apiServer: {${args('etcd_prefix', '/other')}}`)],
  [
    '--service-account-signing-key-file',
    configOf(`apiServer: {${args('service-account-signing-key-file', '/etc/kubernetes/pki/ca.key')}}`),
  ],
  ['--root-dir', configOf('', kubeletFlag('root_dir', '/data/kubelet'))],
  ['staticPodPath', configOf('', kubeletFlag('config-dir', '/etc/drop-ins'))],
  ['--etcd-prefix', configOf(`apiServer: {${args('etcd-prefix', '/other')}}`)],
  ['--etcd-servers', configOf(`apiServer: {${args('etcd-servers', 'https://192.0.2.99:2379')}}`)],
  ['--service-cluster-ip-range', configOf(`apiServer: {${args('service-cluster-ip-range', '10.100.0.0/16')}}`)],
  ['--service-account-issuer', configOf(`apiServer: {${args('service-account-issuer', 'https://other')}}`)],
  ['--cluster-cidr', configOf(`controllerManager: {${args('cluster-cidr', '10.1.0.0/16')}}`)],
  ['staticPodPath', configOf('', kubelet('staticPodPath: /etc/kubelet.d'))],
  ['staticPodPath', configOf('', kubeletFlag('pod-manifest-path', '/etc/kubelet.d'))],
  ['cgroupDriver', configOf('', kubelet('cgroupDriver: cgroupfs'))],
  ['--root-dir', configOf('', kubeletFlag('root-dir', '/data/kubelet'))],
  ['--hostname-override', configOf('', kubeletFlag('hostname-override', 'other'))],
])('%s cannot change by a raw argument or field', async (what, config) => {
  const node = new RunningNode(made);
  await node.files.write('/etc/drop-ins/pods.conf', kubelet('staticPodPath: /etc/kubelet.d'), 0o644);
  await expectRefusal(node, () => reconfigure(node, config), 'change-unsafe', `${what} cannot change`);
});

test.each([
  ['reconfigure', 'etcd', 'spec: {volumes: [{name: etcd-data, hostPath: {path: /srv/etcd}}]}'],
  [APPLY, 'etcd', 'spec: {volumes: [{name: etcd-data, hostPath: {path: /srv/etcd}}]}'],
  ['reconfigure', 'etcd', 'spec: {containers: [{name: etcd, image: "etcd:3.4.1-0"}]}'],
  ['reconfigure', 'kube-apiserver', `spec: {containers: [{name: kube-apiserver, image: "a:${NEW}"}]}`],
  [APPLY, 'kube-scheduler', 'spec: {containers: [{name: kube-scheduler, image: "a:v1.33.4"}]}'],
  ['reconfigure', 'kubeletconfiguration', 'staticPodPath: /etc/kubelet.d'],
])('%s is refused with a patch of %s that says %s', async (command, target, patch) => {
  const node = new RunningNode(made);
  await node.files.write(`/root/patches/${target}.yaml`, patch, 0o644);
  await expectRefusal(node, () => node.run(command, { patches: '/root/patches' }), 'change-unsafe');
});

test('a pod that lacks its file, or would lose its log, is refused', async () => {
  const node = new RunningNode(made);
  await expectRefusal(node, () => reconfigure(node, encrypting('absent.yaml')), 'pod-input-missing');
  const config = configOf(`apiServer: {${args('audit-log-path', '/tmp/audit.log')}}`);
  await expectRefusal(node, () => reconfigure(node, config), 'written-path-not-kept');
});

test('a key cannot be removed while it encrypts writes or a stored object needs it', async () => {
  const widgets = 'widgets.example.com';
  const files = {
    '/etc/kubernetes/pki/on.yaml': encryptionConfig(widgets, 'one', 'identity'),
    '/etc/kubernetes/pki/other.yaml': encryptionConfig(widgets, 'two'),
    '/etc/kubernetes/pki/off.yaml': encryptionConfig(widgets, 'identity', 'one'),
  };
  const node = new RunningNode(await madeNode(encrypting('on.yaml'), { files }));
  node.stored = { '/registry/example.com/widgets/a': 'k8s:enc:aescbc:v1:one:data', '/registry/pods/b': 'k8s' };
  for (const config of [configOf(), encrypting('other.yaml')]) {
    await expectRefusal(node, () => reconfigure(node, config), 'change-unsafe', widgets);
  }
  expect((await reconfigure(node, encrypting('off.yaml'))).failure).toBeUndefined();
  await expectRefusal(node, () => reconfigure(node, configOf()), 'change-unsafe', 'objects are encrypted');
  node.stored = {};
  node.failsRead = (what) => what.endsWith('/kv/range');
  await expectRefusal(node, () => reconfigure(node, configOf()), 'change-unsafe', 'cannot be searched');
  node.failsRead = () => false;
  expect((await reconfigure(node, configOf())).failure).toBeUndefined();
});

test.each([
  ['widgets.example.com', '/registry/example.com/widgets/a', '{"apiVersion":"example.com/v1","kind":"Widget"}'],
  ['*.apps', '/registry/deployments/default/a', 'k8s\0\n\x15\n\x07apps/v1\x12\nDeployment'],
  ['secrets', '/registry/secrets/default/a', 'k8s\0\n\f\n\x02v1\x12\x06Secret'],
])('%s are not encrypted without `identity` while one is in plain text', async (resource, key, value) => {
  const node = new RunningNode(made);
  await node.files.write('/etc/kubernetes/pki/on.yaml', encryptionConfig(resource, 'one'), 0o600);
  const other = { '/registry/pods/default/a': 'k8s\0\n\t\n\x02v1\x12\x03Pod' };
  node.stored = { ...other, [key]: value };
  await expectRefusal(node, () => reconfigure(node, encrypting('on.yaml')), 'change-unsafe', 'not encrypted yet');
  node.stored = other;
  expect((await reconfigure(node, encrypting('on.yaml'))).failure).toBeUndefined();
});

test('--discard-edits does not remove a key that was added by hand', async () => {
  const node = new RunningNode(made);
  await edits.addEncryption(node);
  await expectRefusal(node, () => node.run(APPLY, { 'discard-edits': true }), 'change-unsafe', 'secrets');
});

test('a rollback leaves an API server that has served with a new key', async () => {
  const node = new RunningNode(made);
  await node.files.write('/etc/kubernetes/pki/on.yaml', encryptionConfig('secrets', 'one', 'identity'), 0o600);
  const { ids } = await reconfigure(node, encrypting('on.yaml', `scheduler: {${args(BAD_FLAG.slice(2), 'x')}}`));
  expect(ids).toEqual(['component-unknown-flag', 'encryption-not-rolled-back', 'rolled-back']);
  await node.run(APPLY);
  expect(flagsOf(node, API_SERVER)).toContain('--encryption-provider-config=/etc/kubernetes/pki/on.yaml');
});

test('a copy of a manifest beside it stops a change of that pod', async () => {
  const node = new RunningNode(made);
  await node.files.copy(SCHEDULER, `${SCHEDULER}.bak`);
  await expectRefusal(node, () => node.run(APPLY, { 'ignore-preflight-errors': ['all'] }), 'manifest-stray-copy');
  expect((await reconfigure(node, configOf('apiServer: {certSANs: [a.example]}'))).failure).toBeUndefined();
});

test.each(['nodeboot', 'kubeadm'] as const)(
  'what cannot be read stops a change on a node that %s made',
  async (maker) => {
    const node = await edits.asMadeBy(maker, new RunningNode(made));
    for (const [path, command] of [
      [KUBEADM_CONFIG, APPLY],
      [KUBEADM_CONFIG, 'upgrade node'],
      [KUBEADM_CONFIG, 'reconfigure'],
      ['/api/v1/nodes', APPLY],
    ] as const) {
      node.failsRead = (what) => what.endsWith(path);
      for (const dryRun of [false, true])
        await expectRefusal(node, () => node.run(command, { dryRun }), 'connection-refused');
    }
    node.failsRead = (what) => what.endsWith('/member/list');
    await expectRefusal(node, () => node.run(APPLY), 'etcd-quorum-guard');
  },
);

test('a renewal does not guess how long certificates last, unless they have expired', async () => {
  const node = await edits.asMadeBy('kubeadm', new RunningNode(made));
  node.failsRead = (what) => what.endsWith(KUBEADM_CONFIG);
  await expectRefusal(node, () => node.run('renew'), 'settings-unknown');
  const expired = new RunningNode({ ...node.state(), now: node.now + 400 * 86_400_000 });
  expired.failsRead = node.failsRead;
  expect(await expired.run('renew')).toMatchObject({ failure: undefined, ids: ['settings-unknown'] });
});

test.each([APPLY, 'renew', 'reconfigure'])('%s signs nothing while the clock is behind', async (command) => {
  const node = new RunningNode({ ...made, now: made.now - 30 * 86_400_000 });
  await expectRefusal(node, () => node.run(command), 'clock-skew');
});

test('a kubelet is not restarted into a new minor version under running pods', async () => {
  const node = new RunningNode(made);
  await node.run(APPLY);
  node.installedKubelet = NEW;
  const pod = (name: string, kind: string) => ({ metadata: { name, namespace: 'a', ownerReferences: [{ kind }] } });
  node.api.objects.set('/api/v1/pods/agent', pod('agent', 'DaemonSet'));
  node.api.objects.set('/api/v1/pods/web', pod('web', 'ReplicaSet'));
  for (const command of ['upgrade node', 'renew'])
    await expectRefusal(node, () => node.run(command), 'node-not-drained');
  await expectRefusal(node, () => reconfigure(node, kubelet('maxPods: 9')), 'node-not-drained');
  const { failure, findings } = await node.run('upgrade node', { 'ignore-preflight-errors': ['NodeDrained'] });
  expect([failure, findings[0]!.evidence[0]!.lines]).toEqual([undefined, ['a/web']]);
});

test('`reconfigure` alone finishes what a killed `reconfigure --config` began', async () => {
  const first = new RunningNode(made);
  const node = await killedAt(first, /^create \/etc.*kube-scheduler.yaml.nodeboot/, () =>
    reconfigure(first, configOf(`scheduler: {${args('v', '4')}}`)),
  );
  expect((await node.run('reconfigure')).failure).toBeUndefined();
  expect(flagsOf(node, SCHEDULER)).toContain('--v=4');
  expect(node.object(KUBEADM_CONFIG).data.ClusterConfiguration).toContain('name: v');
});

test('a renewal waits for an unfinished upgrade, unless that could not finish without it', async () => {
  const first = new RunningNode(made);
  const node = await killedAt(first, /update .*kubeadm-config/, () => first.run(APPLY));
  await expectRefusal(node, () => node.run('renew'), 'change-unfinished');
  const later = new RunningNode({ ...node.state(), now: node.now + 400 * 86_400_000 });
  expect((await later.run('renew')).failure).toBeUndefined();
  expect((await later.run(APPLY)).said).toContain('Resuming the upgrade');
});

test('a renewal that fails is rolled back', async () => {
  const node = new RunningNode(made);
  const before = nodeFiles(node);
  node.failsRead = (what) =>
    what.includes(':10259/') &&
    node.read('/etc/kubernetes/scheduler.conf') !== before['/etc/kubernetes/scheduler.conf'];
  expect((await node.run('renew')).ids.at(-1)).toBe('rolled-back');
  expect(nodeFiles(node)).toMatchObject({
    ...before,
    ...Object.fromEntries(
      Object.keys(before)
        .filter((path) => /client-\d/.test(path))
        .map((path) => [path, expect.any(String)]),
    ),
  });
  expect(node.stale()).toEqual([]);
});

test('after the CA was replaced, a renewal gives the kubeconfigs the new one, and keeps their edits', async () => {
  const node = new RunningNode(made);
  const key = await generateKey('ECDSA-P256');
  const ca = issueAuthority('kubernetes', key, { now: node.now, validForMs: 1e12 });
  await node.edit('/etc/kubernetes/pki/ca.crt', () => ca);
  await node.edit('/etc/kubernetes/pki/ca.key', () => privateKeyPem(key));
  await node.edit('/etc/kubernetes/admin.conf', (text) => `${text}# mine\n`);
  await expectRefusal(node, () => node.run('renew apiserver'), 'credential-misfit');
  expect((await node.run('renew')).failure).toBeUndefined();
  for (const name of ['admin', 'super-admin', 'kubelet', 'controller-manager', 'scheduler']) {
    expect(atob(node.document(`/etc/kubernetes/${name}.conf`).clusters[0].cluster['certificate-authority-data'])).toBe(
      ca,
    );
  }
  expect(node.read('/etc/kubernetes/admin.conf')).toContain('# mine');
  expect(node.started.toSorted()).toEqual(['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet']);
});

test('a restore keeps an edit that is newer than the backup, and stops at one that conflicts', async () => {
  const node = new RunningNode(made);
  await edits.addFlag(node, SCHEDULER, '--v=3');
  await node.run('backup /root/b.tar.gz');
  await node.run(APPLY);
  await node.edit(KUBELET_CONFIG, (text) => `${text}maxPods: 200\n`);
  await node.edit(SCHEDULER, (text) => text.replace('--v=3', '--v=4'));
  await expectRefusal(node, () => node.run('restore /root/b.tar.gz'), 'edit-conflict');

  await node.edit(SCHEDULER, (text) => text.replace(/.*--v=4\n/, ''));
  expect((await node.run('restore /root/b.tar.gz')).failure).toBeUndefined();
  expect(node.read(manifestPath('kube-scheduler'))).toMatch(/v1.33.4[^]*--v=3/);
  expect(node.document(KUBELET_CONFIG).maxPods).toBe(200);
  expect((await node.run(APPLY)).result.keptEdits).toEqual({
    [SCHEDULER]: ['--v: unset → "3"'],
    [KUBELET_CONFIG]: ['maxPods: unset → 200'],
  });

  await node.run('restore /root/b.tar.gz', { 'discard-edits': true });
  expect(node.document(KUBELET_CONFIG).maxPods).toBeUndefined();
});
