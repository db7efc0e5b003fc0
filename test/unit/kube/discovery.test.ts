import { describe, expect, test } from 'vitest';
import { DEFAULT_TIMEOUTS } from '../../../src/config/defaults.ts';
import { ConnectionError } from '../../../src/host/network.ts';
import { publishClusterInfo, renderClusterInfo } from '../../../src/kube/cluster-info.ts';
import { discoverCluster } from '../../../src/kube/discovery.ts';
import { authority, failsWith, HOUR, hostWithApi, SERVER, TOKEN } from './support.ts';

const { ca, pin } = authority();
const signer = { token: TOKEN, usages: ['signing'] };
const timeouts = { ...DEFAULT_TIMEOUTS, discovery: '20s' };

const byToken = (given = {}, rest = {}) => {
  const bootstrapToken = { token: TOKEN, apiServerEndpoint: 'typed.example:6443', caCertHashes: [pin], ...given };
  return { timeouts, discovery: { bootstrapToken, tlsBootstrapToken: bootstrapToken.token }, ...rest };
};

async function cluster({ tokens = [signer], bundle = ca, files = {} } = {}) {
  const setting = hostWithApi({ files });
  await publishClusterInfo(setting.api, { server: SERVER, ca: bundle }, tokens);
  const { request } = setting.server;
  /** Lets a test answer first. */
  const intercept = (answer) => (setting.server.request = async (sent) => (await answer(sent)) ?? request(sent));
  return { ...setting, intercept, request };
}

describe('by token', () => {
  test('gives the server of cluster-info, and sends the token only once that is verified', async () => {
    const { context, intercept } = await cluster();
    const sent = [];
    intercept(({ tls, headers }) => void sent.push([tls.insecure ?? false, headers.authorization]));
    expect(await discoverCluster(context, byToken())).toEqual({ server: SERVER, ca, token: TOKEN });
    expect(sent).toEqual([
      [true, undefined],
      [false, undefined],
      [false, `Bearer ${TOKEN}`],
    ]);
    expect(context.findings).toEqual([]);
  });

  test.each([
    ['discovery-wrong-pin', { caCertHashes: [authority().pin] }],
    ['token-wrong-secret', { token: 'k3x9qa.0000000000000000' }],
  ])('%s ends at once', async (id, given) => {
    const { context, host } = await cluster();
    await expect(discoverCluster(context, byToken(given))).rejects.toMatchObject(failsWith('refused', id));
    expect(host.clock.elapsed()).toBe(0);
  });

  test('only the pinned CA of a bundle may vouch for the server', async () => {
    const { context, intercept } = await cluster({ bundle: authority().ca + ca });
    const trusted = [];
    intercept(({ tls }) => void trusted.push(tls.ca));
    await discoverCluster(context, byToken());
    expect(trusted[1].trim()).toBe(ca.trim());
  });

  test('a text that changes once the server is verified is refused', async () => {
    const { context, server, intercept } = await cluster();
    intercept(({ tls }) => (tls.insecure ? undefined : server.reply(200, { data: { kubeconfig: 'other' } })));
    await expect(discoverCluster(context, byToken())).rejects.toMatchObject(
      failsWith('refused', 'discovery-bad-answer'),
    );
  });

  test('a token that comes late is the reason for waiting, and then works', async () => {
    const { context, host, api } = await cluster({ tokens: [] });
    const late = host.clock.sleep(8000).then(() => publishClusterInfo(api, { server: SERVER, ca }, [signer]));
    await Promise.all([discoverCluster(context, byToken()), late]);
    expect(context.reasons[0]).toMatchObject({ id: 'token-unknown' });
    expect(host.clock.elapsed()).toBeLessThan(8500);
  });

  const refusedConnection = new ConnectionError('refused', { stage: 'connect', code: 'ECONNREFUSED', target: 'a:1' });
  test.each([
    ['connection-refused', /refused/, () => Promise.reject(refusedConnection)],
    ['discovery-not-ready', /not published/, (server) => server.refusal(403, 'forbidden')],
    ['discovery-not-ready', /rejects anonymous/, (server) => server.refusal(401, 'Unauthorized')],
    ['discovery-bad-answer', /not a Kubernetes API/, () => ({ status: 404, headers: {}, body: '<html>' })],
    ['token-unknown', /k3x9qa is not known/, (server, { headers }) => headers.authorization && server.refusal(401, '')],
  ])('%s is the error once time has run out', async (id, cause, answer) => {
    const { context, host, server, intercept } = await cluster();
    intercept((sent) => answer(server, sent));
    await expect(discoverCluster(context, byToken())).rejects.toMatchObject(failsWith('failed', id, cause));
    expect(host.clock.elapsed()).toBeGreaterThanOrEqual(20_000);
  });

  test('a wrong clock is a warning for a worker, and holds a control plane back', async () => {
    const { context, host, intercept, request } = await cluster();
    const date = () => new Date(host.clock.now() + 3 * HOUR).toUTCString();
    intercept(async (sent) => ({ ...(await request(sent)), headers: { date: date() } }));
    await discoverCluster(context, byToken());
    expect(context.findings).toMatchObject([{ id: 'discovery-clock-skew', severity: 'warning' }]);
    const controlPlane = discoverCluster(context, byToken({}, { controlPlane: {} }));
    await expect(controlPlane).rejects.toMatchObject(failsWith('failed', 'discovery-clock-skew', '3 h behind'));
  });

  test('going without a pin draws a warning', async () => {
    const { context } = await cluster();
    await discoverCluster(context, byToken({ caCertHashes: [], unsafeSkipCAVerification: true }));
    expect(context.findings).toMatchObject([{ id: 'discovery-unpinned' }]);
  });
});

describe('by file', () => {
  const bare = renderClusterInfo({ server: 'https://old.example:6443', ca });
  const withUser = bare.replace('users: null', 'users: [{name: u, user: {token: from-file}}]');
  const byFile = (kubeConfigPath, tlsBootstrapToken?) => ({
    timeouts,
    discovery: { file: { kubeConfigPath }, tlsBootstrapToken },
  });

  test("takes the file's credential unless a token is given, and the address from the cluster", async () => {
    const { context } = await cluster({ files: { '/d.conf': withUser } });
    expect(await discoverCluster(context, byFile('/d.conf'))).toEqual({ server: SERVER, ca, token: 'from-file' });
    expect(await discoverCluster(context, byFile('/d.conf', TOKEN))).toMatchObject({ token: TOKEN });
  });

  test('fetches a URL, and does without cluster-info', async () => {
    const { context, server, intercept } = await cluster();
    const url = 'https://files.example/d.conf';
    intercept((sent) => (sent.url === url ? { status: 200, headers: {}, body: bare } : server.refusal(403, '')));
    expect(await discoverCluster(context, byFile(url, TOKEN))).toMatchObject({ server: 'https://old.example:6443' });
  });

  test.each([
    ['discovery-bad-answer', {}],
    ['discovery-bad-answer', { '/d.conf': renderClusterInfo({ server: SERVER, ca: 'rubbish' }) }],
    ['discovery-no-credentials', { '/d.conf': bare }],
  ])('%s is a mistake in the input', async (id, files) => {
    const { context } = await cluster({ files });
    await expect(discoverCluster(context, byFile('/d.conf'))).rejects.toMatchObject(failsWith('invalid', id));
  });
});
