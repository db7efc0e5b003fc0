import { describe } from 'vitest';
import { ConnectionError } from '../../../../src/host/network.ts';
import { passes, reports } from '../../support/check-table.ts';
import { DEFAULT_ROUTES } from '../../support/fake-host.ts';
import { processFiles } from '../../support/fake-runtime.ts';
import { chosen, kubeletArguments, WORKER } from '../../support/preflight-node.ts';

const advertising = (advertiseAddress: string) => ({ localAPIEndpoint: { advertiseAddress, bindPort: 6443 } });
const having = (cidrs: Record<string, string>) => ({
  addresses: () =>
    Object.entries({ eth0: '192.0.2.10/24', ...cidrs }).map(([name, cidr]) => ({
      interface: name,
      address: cidr.split('/')[0],
      family: 4 as const,
      cidr,
    })),
});

describe('ports', () => {
  /** `local` is in the kernel's notation. */
  const listening = (local: string, name: string, table = 'tcp') => ({
    files: {
      [`/proc/net/${table}`]: `sl local\n 0: ${local} 00000000:0000 0A 0:0 0:0 0 0 0 777 1\n`,
      ...processFiles(70, name),
    },
    links: { '/proc/70/fd/3': 'socket:[777]' },
  });
  const resuming = { subject: { resuming: true } };
  reports('6443 taken', listening('00000000:192B', 'haproxy'), 'error port-in-use Port-6443', 'haproxy (process 70)');
  reports('on IPv6', listening(`${'0'.repeat(32)}:280A`, 'k3s', 'tcp6'), 'error port-in-use Port-10250');
  reports("a distribution's etcd", listening('0100007F:094B', 'etcd'), 'error port-in-use Port-2379');
  reports(
    'by a hidden process',
    { ...listening('00000000:192B', 'x'), links: {} },
    'error port-in-use Port-6443',
    'is not visible',
  );
  passes('2380 on another address', listening('0100007F:094C', 'etcd'));
  passes('2379 with a worker', { ...listening('0100007F:094B', 'etcd'), subject: WORKER });
  passes('6443 on a virtual address', {
    ...listening('630200C0:192B', 'haproxy'),
    cluster: { apiServer: { extraArgs: [{ name: 'bind-address', value: '192.0.2.10' }] } },
  });
  passes('its own, when resuming', { ...listening('0100007F:2811', 'kube-controller-manager'), ...resuming });
  reports(
    "another's, when resuming",
    { ...listening('00000000:192B', 'haproxy'), ...resuming },
    'error port-in-use Port-6443',
  );
  passes("the kubelet's service", {
    ...listening('00000000:280A', 'kubelet'),
    init: { state: async () => ({ status: 'running', enabled: true, pid: 70 }) },
  });
  reports('a stray kubelet', listening('00000000:280A', 'kubelet'), 'error port-in-use Port-10250');
});

describe('addresses', () => {
  const twoCards = { network: having({ eth1: '198.51.100.7/24' }) };
  reports(
    'a placeholder',
    { subject: advertising('1.2.3.4') },
    'error address-not-local AdvertiseAddress',
    '192.0.2.10 (eth0)',
  );
  reports(
    'NAT, with no etcd here',
    { subject: { ...advertising('1.2.3.4'), command: 'join' }, cluster: { etcd: {} } },
    'warning address-not-local AdvertiseAddress',
  );
  passes('on a card with no carrier', {
    subject: advertising('198.51.100.7'),
    network: { listenError: async () => undefined },
  });
  reports('link-local', { node: kubeletArguments({ 'node-ip': '169.254.0.2' }) }, 'error address-link-local NodeIP');
  reports(
    'a foreign node-ip',
    { node: kubeletArguments({ 'node-ip': '192.0.2.10,fd00::5' }) },
    'error address-not-local NodeIP',
    'fd00::5',
  );
  passes('a node-ip that only names a family', { node: kubeletArguments({ 'node-ip': '::' }) });
  reports('two cards', twoCards, 'warning address-ambiguous NodeIP', '198.51.100.7 (eth1)');
  passes('two cards, one chosen to advertise', {
    ...twoCards,
    subject: { ...advertising('198.51.100.7'), origins: [{ field: 'localAPIEndpoint.advertiseAddress' }] },
  });
  passes('two cards and node-ip', { ...twoCards, node: kubeletArguments({ 'node-ip': '192.0.2.10' }) });
  passes('two cards and a hosts entry', {
    ...twoCards,
    files: { '/etc/hosts': '198.51.100.7 node1' },
    subject: WORKER,
  });
  passes("Docker's and CNI's bridges", { network: having({ docker0: '172.17.0.1/16', cni0: '10.244.0.1/24' }) });
  reports(
    "an old cluster's bridge",
    { network: having({ cni0: '10.42.0.1/24' }) },
    'warning leftover-bridge CNIBridge',
  );
  const cni = (plugin: object) => ({
    '/etc/cni/net.d/10.conflist': JSON.stringify({ plugins: [plugin] }),
    '/opt/cni/bin/bridge': '',
    '/opt/cni/bin/flannel': '',
  });
  const bridge = { type: 'bridge', isGateway: true, ipam: { ranges: [[{ subnet: '10.244.12.0/24' }]] } };
  const former = having({ cni0: '10.244.200.1/24' });
  reports(
    "a bridge with another node's range",
    { files: cni(bridge), network: former },
    'error leftover-bridge CNIBridge',
    '10.244.200.0/24',
    '"ip","link","delete","cni0"',
  );
  reports(
    'the same, with no carrier',
    { files: { ...cni(bridge), '/proc/net/route': `${DEFAULT_ROUTES}\ncni0 00C8F40A 00000000 0001 0 0 0 00FFFFFF` } },
    'error leftover-bridge CNIBridge',
  );
  passes('a bridge with its own range', { files: cni(bridge), network: having({ cni0: '10.244.12.1/24' }) });
  passes('the same under a name of its own', {
    subject: WORKER,
    files: cni({ ...bridge, bridge: 'pods0' }),
    network: having({ pods0: '10.244.12.1/24' }),
    cluster: { networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16' } },
  });
  passes('the same with a plugin that replaces the address', {
    subject: WORKER,
    files: cni({ ...bridge, bridge: 'pods0', forceAddress: true }),
    network: having({ pods0: '10.244.12.1/24' }),
    cluster: { networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16' } },
  });
  reports(
    'Services over that bridge',
    {
      subject: WORKER,
      files: cni({ ...bridge, bridge: 'pods0', ipam: { subnet: '10.96.5.0/24' } }),
      network: having({ pods0: '10.96.5.1/24' }),
      cluster: { networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16' } },
    },
    'warning range-overlaps-network NetworkRanges',
    '10.96.5.1/24 on pods0',
  );
  reports(
    'pods over a gateway that is behind that bridge',
    {
      subject: WORKER,
      files: cni({ ...bridge, bridge: 'eth0', ipam: { subnet: '192.0.2.0/24' } }),
      cluster: { networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '192.0.2.0/29' } },
    },
    'warning range-overlaps-network NetworkRanges',
    'gateway, 192.0.2.1',
  );
  passes('a plugin that replaces the address', { files: cni({ ...bridge, forceAddress: true }), network: former });
  reports(
    "an old cluster's bridge under flannel",
    { files: cni({ type: 'flannel' }), network: having({ cni0: '10.42.0.1/24' }) },
    'error leftover-bridge CNIBridge',
  );
});

describe('routes and ranges', () => {
  const noDefault = DEFAULT_ROUTES.split('\n').toSpliced(1, 1).join('\n');
  const pods = (podSubnet: string) => ({ cluster: { networking: { serviceSubnet: '10.96.0.0/12', podSubnet } } });
  const files = { '/proc/net/route': noDefault };
  reports('no default route', { files }, 'error no-default-route DefaultRoute', '"10.96.0.0/12","dev","eth0"');
  passes('no default route, and no kube-proxy', { files, cluster: { proxy: { disabled: true } } });
  passes('a route to the Services', {
    files: { '/proc/net/route': `${noDefault}\neth0 0000600A 00000000 0001 0 0 0 0000F0FF` },
  });
  const [error, warning] = ['error', 'warning'].map((severity) => `${severity} range-overlaps-network NetworkRanges`);
  const dns = (server: string) => ({ files: { '/etc/resolv.conf': `nameserver ${server}` } });
  const vpn = (destination: string, mask: string) => ({
    files: { '/proc/net/route': `${DEFAULT_ROUTES}\ntun0 ${destination} 00000000 0001 0 0 0 ${mask}` },
  });
  reports('pods over the node', pods('192.0.0.0/16'), error, "node's address, 192.0.2.10", '--pod-network-cidr');
  reports('pods over the gateway', { ...pods('192.0.2.0/29'), ...dns('198.51.100.1') }, error, 'gateway, 192.0.2.1');
  reports('pods over Services', pods('10.0.0.0/8'), error, 'the Service range 10.96.0.0/12');
  reports('pods over a part of the LAN', pods('192.0.2.128/25'), warning, '192.0.2.10/24 on eth0');
  reports('Services over DNS', dns('10.100.0.2'), error, '10.100.0.2');
  reports('the same at join', { ...dns('10.100.0.2'), subject: WORKER }, warning);
  reports('the same at restore', { ...dns('10.100.0.2'), subject: { clusterCa: '' } }, warning);
  passes("the cluster's own DNS", dns('10.96.0.10'));
  reports("Services over a VPN's route", vpn('0000640A', '0000FFFF'), warning, '10.100.0.0/16 on tun0');
  passes('a VPN that takes all traffic', vpn('00000000', '00000080'));
});

describe('names', () => {
  const stub = { '/etc/resolv.conf': 'nameserver 127.0.0.53\n' };
  const silence = new ConnectionError('timeout', { stage: 'dns', code: 'ETIMEDOUT', target: 'node2' });
  reports('an unknown name', { node: { name: 'node2' } }, 'warning hostname-unresolved Hostname');
  passes('a name in DNS', { node: { name: 'node2' }, network: { lookup: async () => ['192.0.2.10'] } });
  passes('a silent DNS server', { node: { name: 'node2' }, network: { lookup: () => Promise.reject(silence) } });
  reports('a local resolver', { files: stub }, 'error resolv-conf-loop ResolvConf', 'nameserver 127.0.0.53');
  passes('the same without CoreDNS', { files: stub, cluster: { dns: { disabled: true } } });
  reports(
    'no server',
    { files: { '/etc/resolv.conf': '# nameserver 192.0.2.1\n' } },
    'error resolv-conf-empty ResolvConf',
  );
  passes('a link-local server', { files: { '/etc/resolv.conf': 'nameserver fe80::1%eth0\n' } });
  passes('systemd-resolved', { files: { ...stub, '/run/systemd/resolve/resolv.conf': 'nameserver 192.0.2.1' } });
  reports(
    'dnsmasq beside it',
    { files: { '/etc/resolv.conf': 'nameserver 127.0.0.1', '/run/systemd/resolve/resolv.conf': '' } },
    'error resolv-conf-loop ResolvConf',
  );
  reports('no resolv.conf', { files: { '/etc/resolv.conf': undefined } }, 'error resolv-conf-missing ResolvConf');
  reports(
    'a chosen one that is absent',
    chosen('resolvConf', '/etc/nope'),
    'error resolv-conf-missing ResolvConf',
    'line 9',
  );
  passes('an inherited one that is absent', {
    kubelet: { resolvConf: '/run/systemd/resolve/resolv.conf' },
    subject: WORKER,
  });
  passes('none, by choice', { ...chosen('resolvConf', ''), files: stub });
});
