import { expect, test } from 'vitest';
import { clusterDocument, readStoredCluster } from '../../../src/config/stored.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import { doc, fixture, initFrom } from './support.ts';

test('what is stored reads back the same', async () => {
  const { cluster } = await initFrom(fixture('v1beta3-ha-defaults-dump'));
  expect(readStoredCluster(toYaml(clusterDocument(cluster)))).toEqual(cluster);
});

test('an old cluster is read, whatever its version and whatever else it holds', () => {
  const body = 'kubernetesVersion: v1.30.2\napiServer: {timeoutForControlPlane: 4m0s, extraArgs: {v: "2"}}\nfuture: 1';
  expect(readStoredCluster(doc('Cluster', body, 'v1beta3'))).toMatchObject({
    kubernetesVersion: 'v1.30.2',
    apiServer: { extraArgs: [{ name: 'v', value: '2' }] },
    encryptionAlgorithm: 'RSA-2048',
  });
});

test('a misspelt key has no effect, as it has none for kubeadm', () => {
  const cluster = readStoredCluster(doc('Cluster', 'kubernetesVersion: v1.34.3\nclusterNam: other'));
  expect(cluster.clusterName).toBe('kubernetes');
});

test.each([
  [doc('Cluster', 'kubernetesVersion: v1.34.3\nnetworking: {serviceSubnet: x}'), /kubeadm-config, line 4/],
  [doc('Cluster'), /no ClusterConfiguration with a kubernetesVersion/],
  ['', /no ClusterConfiguration/],
])('a damaged one fails with its cause', (text, cause) => {
  expect(() => readStoredCluster(text)).toThrow(cause);
});

test("external etcd's HTTP endpoints are stored", async () => {
  const { cluster } = await initFrom(
    doc('Cluster', 'etcd: {external: {endpoints: ["http://e:1"], httpEndpoints: ["http://e:2"]}}'),
  );
  expect(readStoredCluster(toYaml(clusterDocument(cluster))).etcd.external?.httpEndpoints).toEqual(['http://e:2']);
});
