import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requestedTokens } from '../../../src/config/token-request.ts';
import { CLUSTER_INFO, publishClusterInfo, signClusterInfo } from '../../../src/kube/cluster-info.ts';
import { joinArguments, joinFields } from '../../../src/kube/join-command.ts';
import { sign, verify } from '../../../src/kube/jws.ts';
import {
  createTokens,
  decodeToken,
  encodeToken,
  ensureToken,
  generateToken,
  hasExpired,
  listTokens,
} from '../../../src/kube/tokens.ts';
import { tokenTable } from '../../../src/output/token-list.ts';
import { authority, failsWith, hostWithApi, HOUR, SERVER, TOKEN } from './support.ts';

const spec = { token: TOKEN, ttl: '24h', usages: ['signing', 'authentication'], groups: ['system:bootstrappers:a'] };

test('a signature is the one that kubeadm computes', () => {
  const [content, token] = ['apiVersion: v1\nkind: Config\n', 'abcdef.0123456789abcdef'];
  const signature = 'eyJhbGciOiJIUzI1NiIsImtpZCI6ImFiY2RlZiJ9..vH_kT4yiol-nrAWgjfCYqvum5wsKETXe0S7OOp1VgnE';
  expect(sign(content, token)).toBe(signature);
  expect(verify(content, token, signature)).toBe(true);
  expect(verify(`${content} `, token, signature)).toBe(false);
  expect(verify(content, token, '')).toBe(false);
});

test('a token comes back from its Secret as it went in', () => {
  const tokens = fc.record({
    token: fc.constant(generateToken()),
    description: fc.option(fc.string({ unit: 'grapheme', minLength: 1 }), { nil: undefined }),
    expires: fc.constantFrom(undefined, '2030-01-01T00:00:00Z'),
    usages: fc.subarray(['authentication', 'signing']),
    groups: fc.subarray(['system:bootstrappers:a', 'system:bootstrappers:b']),
  });
  fc.assert(
    fc.property(tokens, (token) => {
      expect(decodeToken(encodeToken(token))).toEqual(token);
    }),
    { seed: 1 },
  );
  expect(decodeToken({ ...encodeToken(spec), metadata: { name: 'bootstrap-token-other1' } })).toBeUndefined();
});

describe('ensureToken', () => {
  test('does not lengthen the life of a token, and renews one that ran out', async () => {
    const { api, host } = hostWithApi();
    expect(await ensureToken(api, spec, host.clock.now())).toBe(true);
    const [first] = await listTokens(api);
    await host.clock.sleep(5 * HOUR);
    expect(await ensureToken(api, spec, host.clock.now())).toBe(false);
    expect(await listTokens(api)).toEqual([first]);

    await host.clock.sleep(20 * HOUR);
    expect(hasExpired(first, host.clock.now())).toBe(true);
    expect(await ensureToken(api, spec, host.clock.now())).toBe(true);
    const [renewed] = await listTokens(api);
    expect(renewed.token).toBe(TOKEN);
    expect(hasExpired(renewed, host.clock.now())).toBe(false);
  });

  test.each([{ ttl: '0s' }, { ttl: '48h' }, { groups: [] }, { usages: ['signing'] }])(
    'applies %j once',
    async (change) => {
      const { api, host } = hostWithApi();
      await ensureToken(api, spec, host.clock.now());
      expect(await ensureToken(api, { ...spec, ...change }, host.clock.now())).toBe(true);
      expect(await ensureToken(api, { ...spec, ...change }, host.clock.now())).toBe(false);
    },
  );
});

test('no token is created if the ID of one is taken', async () => {
  const { api } = hostWithApi();
  await createTokens(api, [spec], 0);
  const again = createTokens(api, [{ ...spec, token: generateToken() }, spec], 0);
  await expect(again).rejects.toMatchObject(failsWith('refused', 'token-exists', 'k3x9qa'));
  expect(await listTokens(api)).toHaveLength(1);
});

test('cluster-info keeps its text and the signatures of other tokens', async () => {
  const { api } = hostWithApi();
  const info = { server: SERVER, ca: authority().ca };
  await publishClusterInfo(api, info, [spec]);
  const [signer, mute] = ['aaaaaa.0000000000000000', 'bbbbbb.0000000000000000'];
  const more = [
    { token: signer, usages: ['signing'] },
    { token: mute, usages: ['authentication'] },
  ];
  expect(await signClusterInfo(api, more)).toEqual(info);
  expect(await publishClusterInfo(api, info, [spec])).toBe(false);

  const { data } = await api.get(CLUSTER_INFO);
  expect(Object.keys(data)).toEqual(['kubeconfig', 'jws-kubeconfig-k3x9qa', 'jws-kubeconfig-aaaaaa']);
  expect(verify(data.kubeconfig, signer, data['jws-kubeconfig-aaaaaa'])).toBe(true);
});

test.each([
  ['https://api.example', 'api.example:443'],
  ['https://[fd00::1]:6443', '[fd00::1]:6443'],
])('the join command for %s pins each CA', (server, endpoint) => {
  const [one, two] = [authority(), authority()];
  const pins = `--discovery-token-ca-cert-hash ${one.pin} --discovery-token-ca-cert-hash ${two.pin}`;
  expect(
    joinArguments({ ...joinFields({ server, ca: one.ca + two.ca }, TOKEN), certificateKey: 'KEY' }).join(' '),
  ).toBe(`join ${endpoint} --token ${TOKEN} ${pins} --control-plane --certificate-key KEY`);
});

test.each([
  [{ token: 'k3x9qa.short' }, /^The token must be 6 and 16/],
  [{ ttl: '1d' }, /--ttl must be a duration/],
  [{ usages: ['signing,login'] }, /not "login"/],
  [{ groups: ['system:masters'] }, /system:masters must be system:bootstrappers:/],
  [{ usages: ['signing'], groups: ['system:bootstrappers:a'] }, /needs authentication/],
])('a request for %j is refused', (request, cause) => {
  expect(() => requestedTokens(request)).toThrow(cause);
});

test('tokens are listed in a table', () => {
  const tokens = [{ token: TOKEN, description: 'a\nb', expires: '1970-01-02T00:00:00Z', usages: [], groups: [] }];
  expect(tokenTable(tokens, 1000).split('\n')[1]).toMatch(/ 23h +1970\S+ +<none> +a b +<none>$/);
  expect(tokenTable([], 0)).toBe('');
});
