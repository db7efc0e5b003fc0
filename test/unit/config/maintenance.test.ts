import { expect, test } from 'vitest';
import { withImpliedSettings } from '../../../src/config/implied.ts';
import { loadHosts } from '../../../src/config/load-hosts.ts';
import { loadInit } from '../../../src/config/load-init.ts';
import { backupsOf, maintainIntervalMs } from '../../../src/model/maintenance.ts';
import { fakeHost } from '../support/fake-host.ts';

const CLUSTER = 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n';
const KUBELET = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';
const INIT =
  'apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlocalAPIEndpoint: {advertiseAddress: 192.0.2.10}';

function load(fields: string, ...more: string[]) {
  const text = [`apiVersion: nodeboot/v1\nkind: NodebootConfiguration\n${fields}`, INIT, ...more].join('\n---\n');
  return loadInit(fakeHost({ files: { '/c.yaml': text } }), { config: '/c.yaml' });
}

test.for([
  ['', undefined],
  ['encryptSecrets: false\nrenewCertificates: false', undefined],
  ['backups: {}', 300_000],
  ['backups: {every: 2m}', 10_000],
  ['renewCertificates: true', 300_000],
  ['approveKubeletCertificates: true\nbackups: {}', 30_000],
] as const)('%j has maintain run every %j ms', async ([fields, intervalMs]) => {
  expect(maintainIntervalMs(await load(fields))).toBe(intervalMs);
});

test('backups has defaults, also when it is given with no fields', async () => {
  for (const fields of ['backups: {}', 'backups:'])
    expect(backupsOf(await load(fields))).toEqual({ every: '12h', keep: 5, directory: '/var/backups/nodeboot' });
});

test.for([
  [['backups: {every: 30s}'], 'at least 1m'],
  [['backups: {every: daily}'], 'must be a duration'],
  [['backups: {keep: 0}'], 'from 1'],
  [['backups: {directory: backups}'], 'absolute path'],
  [['backups: {directory: /etc/kubernetes/pki/../backups}'], 'is in /etc/kubernetes'],
  [['backups: {directory: /data/etcd/b}', `${CLUSTER}etcd: {local: {dataDir: /data/etcd}}`], 'is in /data/etcd'],
  [['backups: {command: [cp -t /mnt]}'], 'not split into words'],
  [['approveKubeletCertificates: true', `${KUBELET}serverTLSBootstrap: false`], 'approveKubeletCertificates needs it'],
  [
    ['encryptSecrets: true', `${CLUSTER}apiServer: {extraArgs: [{name: encryption-provider-config, value: /e.yaml}]}`],
    'cannot be combined with encryptSecrets',
  ],
] as const)('%j is refused', async ([[fields, ...more], text]) => {
  await expect(load(fields, ...more)).rejects.toMatchObject({
    kind: 'invalid',
    message: expect.stringContaining(text),
  });
});

test("the settings reach kubeadm's documents once, and the kubelet's goes again", async () => {
  const settings = await load('encryptSecrets: true\napproveKubeletCertificates: true');
  const value = '/etc/kubernetes/pki/nodeboot-encryption.yaml';
  expect(settings.cluster.apiServer.extraArgs).toEqual([{ name: 'encryption-provider-config', value }]);
  expect(settings.kubelet).toEqual({ serverTLSBootstrap: true });
  expect(withImpliedSettings(settings)).toEqual(settings);
  expect(withImpliedSettings({ ...settings, nodeboot: {} }, settings.nodeboot).kubelet).toEqual({});
});

test("checking a file adds no document to it, which would replace the cluster's", async () => {
  const head = 'apiVersion: nodeboot/v1\nkind:';
  const text = `${head} NodebootConfiguration\nbackups: {}\n---\n${head} Hosts\nhosts: [{ssh: a, role: control-plane}]`;
  const { documents } = await loadHosts(fakeHost({ files: { '/c.yaml': text } }), '/c.yaml');
  expect(Object.keys(documents).toSorted()).toEqual(['Hosts', 'NodebootConfiguration']);
});
