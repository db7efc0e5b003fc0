import { describe, expect, test } from 'vitest';
import { withHostDefaults } from '../../../src/node/set-up/host-defaults.ts';
import { kubeletFlags } from '../../../templates/kubelet-flags.ts';
import { DEFAULT_ROUTES } from '../support/fake-host.ts';
import { kubeletArguments, preflightNode, WORKER, type Difference } from '../support/preflight-node.ts';

const CLEAN = { status: 'clean', journal: { data: {} } };

function completed(difference: Difference, server?: string, state: object = CLEAN) {
  const { host, subject, init } = preflightNode(difference);
  const settings = { ...subject.cluster, node: subject.node, localAPIEndpoint: subject.localAPIEndpoint };
  return withHostDefaults({ host, initSystem: async () => init }, settings, state, server);
}

describe('node-ip', () => {
  const cidrs = [
    ['eth0', '192.0.2.10/24'],
    ['eth0', '192.0.2.99/24'],
    ['eth1', '198.51.100.7/24'],
  ];
  const twoCards = {
    files: { '/proc/net/route': `${DEFAULT_ROUTES}\neth1 006433C6 00000000 0001 0 0 0 00FFFFFF` },
    network: {
      addresses: () =>
        cidrs.map(([name, cidr]) => ({ interface: name, address: cidr.split('/')[0], family: 4 as const, cidr })),
      lookup: async () => ['198.51.100.1'],
    },
  };
  const advertising = (advertiseAddress: string) => ({
    ...twoCards,
    subject: { localAPIEndpoint: { advertiseAddress, bindPort: 6443 } },
  });
  const worker = { ...twoCards, subject: WORKER };
  const other = advertising('198.51.100.7');

  test.each<[string, Difference, string | undefined, string | undefined]>([
    ['the advertised card', other, undefined, '198.51.100.7'],
    ["none for the default route's card", advertising('192.0.2.10'), undefined, undefined],
    ['none for a second address on it', advertising('192.0.2.99'), undefined, undefined],
    ['none for an address behind NAT', advertising('203.0.113.1'), undefined, undefined],
    ["the user's", { ...other, node: kubeletArguments({ 'node-ip': '192.0.2.10' }) }, undefined, '192.0.2.10'],
    [
      'none with a cloud provider',
      { ...other, node: kubeletArguments({ 'cloud-provider': 'external' }) },
      undefined,
      undefined,
    ],
    ['the card towards the API', worker, 'https://198.51.100.1:6443', '198.51.100.7'],
    ['the same by name', worker, 'https://api.example:6443', '198.51.100.7'],
    ['none for an API beyond the gateway', worker, 'https://203.0.113.1:6443', undefined],
  ])('is %s', async (_name, difference, server, expected) => {
    const flags = kubeletFlags(await completed(difference, server), { hostname: 'node1' });
    expect(flags.filter((flag) => flag.startsWith('--node-ip='))).toEqual(expected ? [`--node-ip=${expected}`] : []);
  });

  test('is not added to a node that was set up without it', async () => {
    expect((await completed(other, undefined, { ...CLEAN, status: 'finished' })).detected).toBeUndefined();
  });
});

describe('NO_PROXY', () => {
  const HTTPS_PROXY = 'http://proxy.example:3128';
  const cluster = {
    controlPlaneEndpoint: 'api.example:6443',
    etcd: { external: { endpoints: ['https://[fd00::5]:2379'] } },
  };
  const variables = async (proxyEnvironment: object, subject = {}, server?: string) =>
    (await completed({ cluster, subject, settings: { proxyEnvironment } }, server)).proxyEnvironment;

  test("gets what is missing, under the user's spelling", async () => {
    expect(await variables({ HTTPS_PROXY, no_proxy: '.corp,10.0.0.0/8' })).toEqual({
      HTTPS_PROXY,
      no_proxy: '.corp,10.0.0.0/8,192.0.2.0/24,api.example,fd00::5,.svc,.cluster.local,node1',
    });
  });

  test('keeps the proxy for an endpoint that a join reached through it', async () => {
    expect((await variables({ HTTPS_PROXY }, WORKER, 'https://api.example:6443'))?.NO_PROXY).toBe(
      '192.0.2.0/24,10.96.0.0/12,10.244.0.0/16,.svc,.cluster.local,node1',
    );
  });

  test.each([{}, { HTTP_PROXY: HTTPS_PROXY }, { HTTPS_PROXY, NO_PROXY: '*' }])('is not added to %j', async (given) => {
    expect(await variables(given)).toEqual(given);
  });
});

test.each([
  ['127.0.0.1', '192.0.2.1', '/run/NetworkManager/no-stub-resolv.conf'],
  ['127.0.0.1', '127.0.1.1', undefined],
  ['192.0.2.2', '192.0.2.1', undefined],
])("with the server %s, NetworkManager's list of %s is used as %s", async (own, upstream, expected) => {
  const files = {
    '/etc/resolv.conf': `nameserver ${own}`,
    '/run/NetworkManager/no-stub-resolv.conf': `nameserver ${upstream}`,
  };
  expect((await completed({ files })).detected?.resolvConf).toBe(expected);
});
