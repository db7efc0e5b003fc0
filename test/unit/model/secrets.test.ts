import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redact, redactAll } from '../../../src/model/secrets.ts';

const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
const keyLines = String(key).trim().split('\n');
const hex = 'a1'.repeat(32);

test.each([
  ['--token abcdef.0123456789abcdef', '--token abcdef.***'],
  ['--token=abcdef.0123456789abcdef', '--token=abcdef.***'],
  ['--token ABCDEF.0123456789abcde', '--token ***'],
  [`--certificate-key ${hex} -v 1`, '--certificate-key *** -v 1'],
  [`Using certificate key:\n${hex}`, 'Using certificate key:\n***'],
  [`certificateKey: "${hex}"`, 'certificateKey: "***"'],
  ['HTTPS_PROXY=http://me:p@ss/w0rd@proxy:3128', 'HTTPS_PROXY=http://me:***@proxy:3128'],
  ['https_proxy=http://me:123/x@proxy:3128', 'https_proxy=http://me:***@proxy:3128'],
  ['- name: http_proxy\n  value: me:hunter2@proxy:3128', '- name: http_proxy\n  value: me:***@proxy:3128'],
  ['Proxy-Authorization: Basic bWU6aHVudGVyMg==', 'Proxy-Authorization: Basic ***'],
  ['Authorization: Bearer 0123456789abcdefgh', 'Authorization: Bearer ***'],
  ['eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtZSJ9.c2ln', '***'],
  ['--oidc-client-secret=hunter2 --v=2', '--oidc-client-secret=*** --v=2'],
  ['AWS_SECRET_ACCESS_KEY="two words"', 'AWS_SECRET_ACCESS_KEY="***"'],
  ['{"password":"two words","user":"me"}', '{"password":"***","user":"me"}'],
  ['  password = "hunter2"', '  password = "***"'],
  ['    token: 31ada4fd-adec-460c', '    token: ***'],
  ['+  token-secret: MDEyMzQ1Njc4OWFiY2RlZg==', '+  token-secret: ***'],
  ['- name: DB_PASSWORD\n  value: hunter2\n- name: A', '- name: DB_PASSWORD\n  value: ***\n- name: A'],
  [`client-key-data: ${Buffer.from(key).toString('base64')}`, 'client-key-data: ***'],
  [`a\n${String(key)}b`, 'a\n-----BEGIN PRIVATE KEY-----***-----END PRIVATE KEY-----\nb'],
])('masks %j', (text, masked) => {
  expect(redact(text)).toBe(masked);
  expect(redact(masked)).toBe(masked);
});

test.each([
  'Get "https://10.0.0.1:6443/api": see go.etcd.io/etcd@v3',
  '["https://10.0.0.1:2380"],"caller":"v3@v3.5.16/retry.go"',
  'https://[fd00::1]:6443,image@sha256',
  '--enable-bootstrap-token-auth=true --token-auth-file=/etc/tokens.csv',
  'automountServiceAccountToken: false',
  'failed to get secret: not found',
  'token: the value is not of the right form',
  '--token takes an id and a secret',
  '--certificate-key=<KEY>',
  `--discovery-token-ca-cert-hash sha256:${hex}`,
])('leaves %j', (text) => expect(redact(text)).toBe(text));

test('a key is masked when it is spread over lines of evidence, or cut at either end', () => {
  for (const lines of [keyLines, keyLines.slice(1), keyLines.slice(0, -1)]) {
    const shown = JSON.stringify(redactAll({ evidence: [{ lines }] }));
    for (const line of keyLines.slice(1, -1)) expect(shown).not.toContain(line);
  }
});

test('no proxy password survives, whatever it holds', () => {
  const passwords = fc.stringMatching(/^[!-~]{0,30}$/).map((noise) => `${noise}PLANTED${noise}`);
  fc.assert(
    fc.property(passwords, (password) => {
      expect(redact(`HTTPS_PROXY=http://me:${password}@proxy:3128`)).not.toContain('PLANTED');
    }),
    { seed: 4 },
  );
});

// A shape that took quadratic time would need hours here, and so run into the test's timeout.
test.each(['eyJ-', 'a', ' ', '\n', '://a:', '_proxy ', 'token: ', 'token="', '-----BEGIN ', '--token ', 'secret '])(
  'gets through megabytes of %j',
  (unit) => expect(redact(`${unit.repeat(2e6 / unit.length)}\nend`)).toMatch(/\nend$/),
);
