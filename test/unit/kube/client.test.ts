import { expect, test } from 'vitest';
import { clusterClient } from '../../../commands/support/cluster-client.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import { nodeRef, NODES } from '../../../src/kube/resources.ts';
import { failsWith, hostWithApi, SERVER } from './support.ts';

test.each([
  [60_000, [0, 5000, 10_000]],
  [7000, [0, 5000, 7000]],
])('Retry-After is honoured within %d ms', async (timeoutMs, times) => {
  const { host, context, server } = hostWithApi();
  const asked: number[] = [];
  server.request = async () =>
    asked.push(host.clock.elapsed()) < 3
      ? { ...server.refusal(429, 'busy'), headers: { 'retry-after': '5' } }
      : server.reply(200, {});
  await new KubeClient(context, { server: SERVER }, { timeoutMs }).get(nodeRef('a'));
  expect(asked).toEqual(times);
});

function listing(expiries: number) {
  const { api, server } = hostWithApi();
  const page = (uids: string[], next?: string) =>
    server.reply(200, { items: uids.map((uid) => ({ metadata: { uid } })), metadata: { continue: next } });
  server.request = async ({ url }) => {
    if (!url.includes('continue=')) return page(['a', 'b'], 'more');
    return expiries-- > 0 ? server.refusal(410, 'too old') : page(['c']);
  };
  return api.list<{ metadata: { uid: string } }>(NODES);
}

test('a list whose token expires starts again once, and repeats nothing', async () => {
  expect((await listing(1)).map(({ metadata }) => metadata.uid)).toEqual(['a', 'b', 'c']);
  await expect(listing(2)).rejects.toMatchObject(failsWith('failed', 'api-refused', 'too old'));
});

test("another cluster's ~/.kube/config is named, with the way around it", async () => {
  const config = JSON.stringify({
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: SERVER } }],
    users: [{ name: 'a', user: { token: 'old' } }],
  });
  const { context, server } = hostWithApi({
    files: { '/root/.kube/config': config, '/etc/kubernetes/admin.conf': '' },
    machine: { environment: { HOME: '/root' } },
  });
  server.request = async () => server.refusal(401, 'Unauthorized');
  const failure = await (await clusterClient(context, undefined)).list(NODES).catch((error) => error);
  expect(failure).toMatchObject(failsWith('failed', 'api-refused', /Unauthorized.*\/root\/.kube\/config/));
  expect(failure.findings[0].remedies[0].text).toContain('--kubeconfig /etc/kubernetes/admin.conf');
});

test("the server's version is read, with a distribution's suffix", async () => {
  const { api, server } = hostWithApi();
  server.request = async () => server.reply(200, { gitVersion: 'v1.33.4+corp.1' });
  expect(await api.version()).toBe('v1.33.4+corp.1');
});

test.each(['<html>Sign in</html>', '{}', '{"gitVersion":"master"}'])('%s is no version', async (body) => {
  const { api, server } = hostWithApi();
  server.request = async () => ({ ...server.reply(200, {}), body });
  await expect(api.version()).rejects.toMatchObject(failsWith('failed', 'api-refused', `${SERVER} did not report`));
});
