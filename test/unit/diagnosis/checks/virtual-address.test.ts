import { expect, test } from 'vitest';
import { completeCluster } from '../../../../src/config/cluster-defaults.ts';
import { checkAddressOfNode } from '../../../../src/diagnosis/checks/virtual-address.ts';
import { keepalivedConfig, KEEPALIVED_CONFIG } from '../../../../templates/keepalived.ts';
import { fakeHost } from '../../support/fake-host.ts';

const NEIGHBOURS =
  '192.0.2.7 lladdr 02:00:00:00:00:07 STALE\n192.0.2.50 lladdr 02:00:00:00:00:07 REACHABLE\n192.0.2.60 FAILED\n';

async function causes(virtualAddress: string, { cluster = {}, isNew = true, files = {}, without = '' } = {}) {
  const all = Object.entries({ keepalived() {}, curl() {}, ip: () => ({ stdout: NEIGHBOURS }) });
  const host = fakeHost({ files, programs: Object.fromEntries(all.filter(([name]) => name !== without)) });
  const settings = {
    cluster: completeCluster(cluster, 'v1.34.3'),
    kubelet: {},
    proxy: {},
    nodeboot: { virtualAddress },
    localAPIEndpoint: { advertiseAddress: '192.0.2.10', bindPort: 6443 },
  };
  return (await checkAddressOfNode(host, settings, { isNew })).map(({ cause }) => cause).join('\n');
}

test.for([
  ['192.0.2.60', {}],
  ['192.0.2.60', { cluster: { controlPlaneEndpoint: 'api.example.com:6443' } }],
  ['192.0.2.50', { isNew: false }],
  ['192.0.2.50', { files: { [KEEPALIVED_CONFIG]: keepalivedConfig({ address: '192.0.2.50', device: 'eth0' }) } }],
] as const)('%s passes with %j', async ([address, options]) => {
  expect(await causes(address, options)).toBe('');
});

test.for([
  ['192.0.2.50', {}, 'in use by 192.0.2.7 (02:00:00:00:00:07)'],
  ['198.51.100.5', {}, "none of this host's networks: 192.0.2.0/24"],
  ['192.0.2.10', {}, 'in use by this host'],
  ['192.0.2.255', {}, 'network or broadcast address'],
  ['192.0.2.60', { without: 'keepalived' }, 'keepalived, which holds'],
  ['192.0.2.60', { cluster: { controlPlaneEndpoint: '192.0.2.9:6443' } }, 'is not the virtual address'],
  ['192.0.2.60', { cluster: { controlPlaneEndpoint: '192.0.2.60:8443' } }, 'port 8443'],
  ['192.0.2.60', { cluster: { networking: { podSubnet: '192.0.0.0/16' } } }, "cluster's range"],
  [
    '192.0.2.60',
    { cluster: { apiServer: { extraArgs: [{ name: 'bind-address', value: '192.0.2.10' }] } } },
    'listens only on',
  ],
] as const)('%s is refused with %j', async ([address, options, cause]) => {
  expect(await causes(address, options)).toContain(cause);
});
