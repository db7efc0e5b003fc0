import { expect, test } from 'vitest';
import { completeCluster } from '../../../../src/config/cluster-defaults.ts';
import { checkPodNetwork } from '../../../../src/diagnosis/checks/pod-network.ts';
import { fakeHost } from '../../support/fake-host.ts';

const PLUGINS = Object.fromEntries(
  ['bridge', 'host-local', 'loopback', 'portmap'].map((name) => [`/opt/cni/bin/${name}`, '']),
);
const OWN = '/etc/cni/net.d/99-nodeboot-bridge.conflist';
const flannel = (Network: string) => ({ kind: 'ConfigMap', data: { 'net-conf.json': JSON.stringify({ Network }) } });
const calico = (value: string) => ({
  kind: 'DaemonSet',
  spec: { containers: [{ env: [{ name: 'CALICO_IPV4POOL_CIDR', value }] }] },
});
const operator = (cidr: string) => ({ kind: 'Installation', spec: { calicoNetwork: { ipPools: [{ cidr }] } } });

async function idsOf({
  podNetwork = 'bridge',
  podSubnet = '10.244.0.0/16',
  files = PLUGINS,
  programs = { iptables() {} },
  object,
}: Record<string, unknown>) {
  const findings = await checkPodNetwork({
    host: fakeHost({ files, programs } as never),
    command: 'init',
    cluster: { cluster: completeCluster({ networking: { podSubnet } } as never, 'v1.34.3'), nodeboot: { podNetwork } },
    addOn: object && { objects: [{ object, where: 'net.yaml, line 1' }] },
    runtime: async () => ({ status: { settings: { cniBinDirs: ['/opt/cni/bin'] } } }),
  } as never);
  return findings.map(({ id }) => id);
}

test.each([
  [flannel('10.244.0.0/16'), true],
  [flannel('10.0.0.0/8'), true],
  [flannel('10.244.0.0/17'), false],
  [flannel('10.50.0.0/16'), false],
  [calico('10.244.0.0/17'), true],
  [calico('192.168.0.0/16'), false],
  [operator('10.244.0.0/16'), true],
  [operator('10.0.0.0/8'), false],
])('the range in %j fits 10.244.0.0/16: %s', async (object, fits) => {
  expect(await idsOf({ podNetwork: { manifests: [] }, object })).toEqual(fits ? [] : ['pod-network-range']);
});

test.each([
  [{}, []],
  [{ files: { ...PLUGINS, [OWN]: '', '/etc/cni/net.d/99-zz.conf': '' } }, []],
  [{ podSubnet: '' }, ['pod-network-range']],
  [{ programs: {} }, ['program-missing']],
  [{ files: {} }, ['cni-plugin-missing']],
  [{ files: { ...PLUGINS, '/etc/cni/net.d/87-podman.conflist': '' } }, ['pod-network-conflict']],
  [{ podNetwork: 'none', files: { [OWN]: '' } }, ['pod-network-conflict']],
  [{ podNetwork: 'none', files: { [OWN]: '', '/etc/cni/net.d/10-flannel.conflist': '' } }, []],
])('the bridge and its leftovers (%#)', async (options, ids) => expect(await idsOf(options)).toEqual(ids));
