import { expect, test } from 'vitest';
import { replaceAddress } from '../../../src/lifecycle/moved.ts';
import { desiredSettings, meaningfulDifferences } from '../../../src/lifecycle/reconfigure/desired.ts';
import { refuseUnsafe } from '../../../src/lifecycle/reconfigure/guards.ts';
import type { InstalledNode } from '../../../src/state/installed-node.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';
import { cluster, init, inputOf, settingsOf } from './support.ts';

const KUBELET = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 50\n---\n';
const etcd = { spec: { containers: [{ name: 'etcd', image: 'etcd:3.6.5-0' }] } };
const node = { manifests: { etcd } } as InstalledNode;

async function change(before: string, after?: string, flags = {}) {
  const from = await settingsOf(before);
  const to = desiredSettings(fakeContext(fakeHost()), from, await inputOf(after, flags));
  return { from, to, fields: meaningfulDifferences(from, to).map(({ field }) => field) };
}

test("a setting that the file omits is kept, and is not taken from the host's defaults", async () => {
  const before =
    cluster('kubernetesVersion: v1.33.4') +
    KUBELET +
    init('nodeRegistration: { name: other }\nlocalAPIEndpoint: { bindPort: 7443 }\nskipPhases: [addon/kube-proxy]');
  expect((await change(before, cluster('apiServer: { certSANs: [a.example] }'))).fields).toEqual([
    'apiServer.certSANs',
  ]);
  expect((await change(before)).fields).toEqual([]);
});

test('a document that is in the file replaces the old one whole', async () => {
  const { to } = await change(cluster('apiServer: { certSANs: [a.example] }') + KUBELET, cluster());
  expect([to.cluster.apiServer.certSANs, to.kubelet['maxPods']]).toEqual([undefined, 50]);
});

test('when its address is gone, every setting that had it gets the new one', async () => {
  const before =
    cluster(
      'controlPlaneEndpoint: 192.0.2.1:6443\napiServer: { extraArgs: [{ name: bind-address, value: 192.0.2.1 }] }',
    ) +
    init(
      'localAPIEndpoint: { advertiseAddress: 192.0.2.1 }\nnodeRegistration: { kubeletExtraArgs: [{ name: node-ip, value: 192.0.2.1 }] }',
    );
  const { from, to } = await change(before);
  expect(JSON.stringify(to)).toBe(JSON.stringify(from).replaceAll('192.0.2.1', '192.0.2.10'));
  expect(() => refuseUnsafe(node, from, to)).not.toThrow();
});

test.each([
  ['10.0.0.1 10.0.0.11 110.0.0.1 https://10.0.0.1:2379', '10.0.0.1', 'NEW 10.0.0.11 110.0.0.1 https://NEW:2379'],
  ['[fd00::1]:6443 fd00::11 fd00::1:5 fd00::1', 'fd00::1', '[NEW]:6443 fd00::11 fd00::1:5 NEW'],
])('only a whole address is replaced: %s', (text, address, expected) => {
  expect(replaceAddress(text, address, 'NEW')).toBe(expected);
});

test.each([
  ['kubernetesVersion', '', cluster('kubernetesVersion: v1.34.1')],
  ['networking.serviceSubnet', '', cluster('networking: { serviceSubnet: 10.100.0.0/16 }')],
  ['networking.dnsDomain', '', cluster('networking: { dnsDomain: other.local }')],
  ['networking.podSubnet', 'networking: { podSubnet: 10.244.0.0/16 }', cluster('clusterName: kubernetes')],
  ['controlPlaneEndpoint', 'controlPlaneEndpoint: a.example', cluster('controlPlaneEndpoint: b.example')],
  ['certificatesDir', '', cluster('certificatesDir: /srv/pki')],
  ['etcd.local.dataDir', '', cluster('etcd: { local: { dataDir: /srv/etcd } }')],
  ['etcd.local.imageTag', '', cluster('etcd: { local: { imageTag: 3.5.21-0 } }')],
  ['etcd.external', '', cluster('etcd: { external: { endpoints: ["http://192.0.2.5:2379"] } }')],
  ['encryptionAlgorithm', '', cluster('encryptionAlgorithm: ECDSA-P256')],
  ['nodeRegistration.name', '', init('nodeRegistration: { name: other }')],
])('%s cannot change', async (field, before, after) => {
  const { from, to } = await change(cluster(before), after);
  expect(() => refuseUnsafe(node, from, to)).toThrow(`${field} cannot change`);
});

test('an endpoint and a pod range can be set once', async () => {
  const { from, to } = await change(
    cluster(),
    cluster('controlPlaneEndpoint: a.example\nnetworking: { podSubnet: 10.244.0.0/16 }'),
  );
  expect(() => refuseUnsafe(node, from, to)).not.toThrow();
});

test("the zeros in kubeadm's stored documents are no difference, and a false may be one", async () => {
  const to = await settingsOf(cluster());
  const kubelet = { syncFrequency: '0s', logging: { verbosity: 0 }, memorySwap: {}, failSwapOn: false };
  const from = { ...to, kubelet, proxy: { mode: '', iptables: { masqueradeAll: false, masqueradeBit: null } } };
  for (const found of [meaningfulDifferences(from, to), meaningfulDifferences(to, from)])
    expect(found.map(({ field }) => field)).toEqual(['KubeletConfiguration.failSwapOn']);
});

test('a zero that turns something off is a difference', async () => {
  const from = await settingsOf(cluster());
  const to = { ...from, kubelet: { registryPullQPS: 0 }, proxy: { conntrack: { maxPerCore: 0 } } };
  expect(meaningfulDifferences(from, to).map(({ field }) => field)).toEqual([
    'KubeletConfiguration.registryPullQPS',
    'KubeProxyConfiguration.conntrack',
  ]);
});
