// Findings of init, join and reset, on a simulated host.
import { afterEach, expect, test, vi } from 'vitest';
import { CriClient } from '../../../src/cri/client.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import { once } from '../../../src/model/once.ts';
import { cleanHost, CONFIG, hostToJoin, World } from '../support/simulation/world.ts';

const cluster = once(hostToJoin);

afterEach(() => vi.restoreAllMocks());

async function joining() {
  const { state, flags } = await cluster();
  return { world: new World(state), flags };
}

test('a control plane cannot join a cluster that has no controlPlaneEndpoint', async () => {
  const { world, flags } = await joining();
  expect((await world.run('join', { ...flags, 'control-plane': true })).ids).toContain(
    'control-plane-endpoint-missing',
  );
});

test('a control plane cannot join without the shared certificates', async () => {
  const { world, flags } = await joining();
  const path = '/api/v1/namespaces/kube-system/configmaps/kubeadm-config';
  const stored = structuredClone(world.api.objects.get(path));
  stored.data.ClusterConfiguration += 'controlPlaneEndpoint: 192.0.2.10:6443\n';
  world.api.objects.set(path, stored);
  expect((await world.run('join', { ...flags, 'control-plane': true })).ids).toContain('shared-certs-missing');
});

test.each([
  ['kubelet-certificate-pending', []],
  ['kubelet-certificate-denied', [{ type: 'Denied', reason: 'ByPolicy' }]],
])('a join whose certificate request is not signed: %s', async (id, conditions) => {
  const { world, flags } = await joining();
  const { request, reply } = world.api;
  world.api.request = async (sent) =>
    sent.url.includes('/certificatesigningrequests/') ? reply(200, { status: { conditions } }) : request(sent);
  expect((await world.run('join', flags)).failure?.findings).toMatchObject([{ id }]);
});

test('reset refuses a system directory as --cert-dir', async () => {
  const { failure } = await new World(cleanHost()).run('reset', { 'cert-dir': '/etc' });
  expect(failure).toMatchObject({ kind: 'refused', findings: [{ id: 'reset-system-directory' }] });
});

test('init says that there is no pod network yet', async () => {
  // oxlint-disable-next-line typescript/unbound-method -- The spy calls it with its own `this`.
  const { status } = CriClient.prototype;
  vi.spyOn(CriClient.prototype, 'status').mockImplementation(async function (this: CriClient) {
    return { ...(await status.call(this)), networkReady: { status: false, reason: '', message: '' } };
  });
  expect(await new World(cleanHost()).run('init')).toMatchObject({
    failure: undefined,
    ids: expect.arrayContaining(['pod-network-absent']),
  });
});

test('init fails if the load balancer responds with an error', async () => {
  // oxlint-disable-next-line typescript/unbound-method -- The spy calls it with its own `this`.
  const { raw } = KubeClient.prototype;
  vi.spyOn(KubeClient.prototype, 'raw').mockImplementation(async function (this: KubeClient, ...request) {
    return this.access.server.includes('192.0.2.99')
      ? { status: 502, headers: {}, body: '' }
      : raw.apply(this, request);
  });
  const world = new World(cleanHost({ '/root/cluster.yaml': `${CONFIG}controlPlaneEndpoint: 192.0.2.99:6443\n` }));
  expect((await world.run('init')).failure?.findings).toMatchObject([{ id: 'endpoint-wrong-answer' }]);
});
