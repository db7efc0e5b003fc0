import { expect, test } from 'vitest';
import { removePodNetwork } from '../../../src/node/reset/cni.ts';
import { findNetworkLeft } from '../../../src/node/reset/network-tools.ts';
import { removalScript, removePacketRules } from '../../../src/node/reset/packet-rules.ts';
import { fakeHost } from '../support/fake-host.ts';

test("only Kubernetes' own chains, and the jumps to them, are removed", () => {
  const dump = `*filter
:INPUT DROP [0:0]
:DOCKER - [0:0]
:KUBE-FIREWALL - [0:0]
:KUBE-ROUTER-INPUT - [0:0]
-A INPUT -m comment --comment "not -j KUBE-FIREWALL" -j DOCKER
-A INPUT -m comment --comment "kubernetes firewall" -j KUBE-FIREWALL
-A INPUT -j KUBE-ROUTER-INPUT
-A KUBE-FIREWALL -j DROP
COMMIT
*raw
:OUTPUT ACCEPT [0:0]
COMMIT
`;
  expect(removalScript(dump)).toBe(`*filter
:KUBE-FIREWALL - [0:0]
-D INPUT -m comment --comment "kubernetes firewall" -j KUBE-FIREWALL
-X KUBE-FIREWALL
COMMIT
`);
});

test.each([
  ['pods', 'cni0', ['run ip link delete cni0', 'remove /var/lib/cni/networks/pods']],
  ['pods', 'br0', ['remove /var/lib/cni/networks/pods']],
  ['podman', 'cni0', []],
])('of the network %s on %s, only what is the pods’ alone goes', async (name, bridge, effects) => {
  const host = fakeHost({
    files: {
      '/etc/cni/net.d/10.conflist': JSON.stringify({ name, plugins: [{ type: 'bridge', bridge }] }),
      '/var/lib/cni/networks/pods/lease': '',
      '/var/lib/cni/networks/podman/lease': '',
    },
    programs: { ip: () => ({ stdout: '2: eth0: <UP> master br0 state UP\n3: br0: <UP>\n4: cni0: <UP>' }) },
  });
  await removePodNetwork(host, '/etc/cni/net.d');
  expect(host.effects).toEqual(effects);
});

test("kube-router's IP sets, which its chains still use, are spared", async () => {
  const host = fakeHost({
    programs: { ipset: () => ({ stdout: 'KUBE-CLUSTER-IP\nKUBE-SRC-AB\nKUBE-DST-AB\nmine\n' }) },
  });
  await removePacketRules(host);
  expect(host.effects).toEqual(['run ipset destroy KUBE-CLUSTER-IP']);
});

test.each([
  [['nft'], ['iptables-save', 'ipset', 'ipvsadm', 'ip']],
  [['nft', 'iptables-nft-save', 'ipset', 'ip'], ['ipvsadm']],
  [['nft', 'iptables-save', 'ipset', 'ip', 'ipvsadm'], []],
])('with only %j, what needs %j is listed as left', async (present, missing) => {
  const programs = Object.fromEntries(present.map((name) => [name, () => ({ stdout: '5: kube-ipvs0: <UP>' })]));
  const host = fakeHost({ files: { '/sys/class/net/kube-ipvs0/': '' }, programs });
  expect((await findNetworkLeft(host, '/etc/cni/net.d')).map((line) => line.split(' ').at(-1))).toEqual(missing);
  expect(await removePodNetwork(host, '/etc/cni/net.d')).toBe(missing.length === 0);
});
