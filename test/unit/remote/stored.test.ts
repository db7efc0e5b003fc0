import { expect, test } from 'vitest';
import { kubeProxyConfig } from '../../../templates/kube-proxy.ts';
import { completeCluster } from '../../../src/config/cluster-defaults.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import { storesFile } from '../../../src/remote/apply/stored.ts';

const version = 'v1.34.3';
const scheduler = { extraArgs: [{ name: 'v', value: '2' }] };
const stored = completeCluster({ scheduler, controlPlaneEndpoint: '192.0.2.200:6443' }, version);
const storedNodeboot = { virtualAddress: '192.0.2.200', backups: { keep: 2 } };
const localAPIEndpoint = { advertiseAddress: '192.0.2.10', bindPort: 6443 };
const data = { 'config.conf': toYaml(kubeProxyConfig({ cluster: stored, proxy: { mode: 'ipvs' }, localAPIEndpoint })) };
const kubectl = { host: { status: { addresses: ['192.0.2.10'] } }, get: async () => ({ data }) };

test.for([
  [{}, true],
  [
    {
      ClusterConfiguration: { scheduler },
      NodebootConfiguration: storedNodeboot,
      KubeProxyConfiguration: { mode: 'ipvs' },
    },
    true,
  ],
  [{ ClusterConfiguration: { scheduler: {} } }, false],
  [{ ClusterConfiguration: { scheduler, clusterName: 'other' } }, false],
  [{ NodebootConfiguration: { virtualAddress: '192.0.2.200' } }, false],
  [{ KubeProxyConfiguration: {} }, false],
  [{ KubeletConfiguration: { maxPods: 50 } }, false],
] as const)('%j is what the cluster stores: %j', async ([clusterWide, expected]) => {
  expect(
    await storesFile({ clusterWide, version, storedNodeboot, shared: { cluster: { kubectl, stored } } } as never),
  ).toBe(expected);
});
