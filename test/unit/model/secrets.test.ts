import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskSecrets, redact } from '../../../src/model/secrets.ts';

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
  ['HTTPS_PROXY=http://me:p@ss/w0rd@proxy:3128', 'HTTPS_PROXY=http://***@proxy:3128'],
  ['https_proxy=http://me:123/x@proxy:3128', 'https_proxy=http://***@proxy:3128'],
  ['- name: http_proxy\n  value: me:hunter2@proxy:3128', '- name: http_proxy\n  value: ***@proxy:3128'],
  ['HTTPS_PROXY=http://s3cr3tt0ken@proxy:3128', 'HTTPS_PROXY=http://***@proxy:3128'],
  ["https_proxy='http://me:two words@proxy:3128'", "https_proxy='http://***@proxy:3128'"],
  ['Get "https://s3cr3tt0ken@mirror/v2"', 'Get "https://***@mirror/v2"'],
  ['DB_PASS=hunter2 ENCRYPTION_KEY=hunter2', 'DB_PASS=*** ENCRYPTION_KEY=***'],
  ['password=$Ecret password=<Ecret', 'password=*** password=***'],
  ['Proxy-Authorization: Basic bWU6aHVudGVyMg==', 'Proxy-Authorization: Basic ***'],
  ['Authorization: Bearer 0123456789abcdefgh', 'Authorization: Bearer ***'],
  ['eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJtZSJ9.c2ln', '***'],
  ['--oidc-client-secret=hunter2 --v=2', '--oidc-client-secret=*** --v=2'],
  ['--foo-key=hunter2 --bar-key=/a.key', '--foo-key=*** --bar-key=/a.key'],
  ['FLAG: --manifest-url-header="X:a b"', 'FLAG: --manifest-url-header="***"'],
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
  'HTTPS_PROXY=http://proxy:3128 is set for me@example.com',
  'docker-pullable://nginx@sha256:0a',
  'failed to get secret: not found',
  'token: the value is not of the right form',
  '--token takes an id and a secret',
  '--certificate-key=<KEY>',
  `--discovery-token-ca-cert-hash sha256:${hex}`,
])('leaves %j', (text) => expect(redact(text)).toBe(text));

test('a key is masked when it is spread over lines of evidence, or cut at either end', () => {
  for (const lines of [keyLines, keyLines.slice(1), keyLines.slice(0, -1)]) {
    const shown = JSON.stringify(maskSecrets({ evidence: [{ lines }] }));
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

test.each<[field: string, value: unknown, masked: unknown]>([
  ['apiServer.extraEnvs', [{ name: 'ANYTHING', value: 'x' }], [{ name: 'ANYTHING', value: '***' }]],
  ['spec.containers[kube-apiserver].env[VAULT_ADDR].value', 'x', '***'],
  ['spec.containers[0].env[0].value', 1234, '***'],
  ['spec.containers[etcd].env[A]', { name: 'A', value: 'x' }, { name: 'A', value: '***' }],
  ['', { env: ['A=x', 'GOGC=50'] }, { env: ['A=***', 'GOGC=50'] }],
  ['env[HTTPS_PROXY].value', 'me:a b/@c@proxy:3128', '***@proxy:3128'],
  ['discovery.file.kubeConfigPath', 'https://me:a b@host/x', 'https://***@host/x'],
  ['extraArgs', [{ name: 'oidc-client-secret', value: 'a b' }], [{ name: 'oidc-client-secret', value: '***' }]],
  ['apiServer.extraArgs.signing-key', 'a b', '***'],
  ['command', ['--password=a b', '--token', 'x', '--v=2'], ['--password=***', '--token', '***', '--v=2']],
  ['staticPodURLHeader.Authorization', ['x'], ['***']],
  ['staticPodURLHeader', { 'X-Any': ['x'] }, { 'X-Any': ['***'] }],
  ['args[--manifest-url-header]', 'X:a b', '***'],
  ['command[--db-pass]', 'x', '***'],
  ['bootstrapTokens', [{ token: 'abc123.0123456789abcdef' }], [{ token: 'abc123.***' }]],
  ['', { keys: [{ name: 'key1', secret: 'x' }] }, { keys: [{ name: 'key1', secret: '***' }] }],
  ['', { kind: 'Secret', data: { a: 'eA==' } }, { kind: 'Secret', data: { a: '***' } }],
])('masks by structure at "%s": %j', (field, value, masked) => {
  expect(maskSecrets(value, field)).toEqual(masked);
  expect(maskSecrets(masked, field)).toEqual(masked);
});

test.each<[field: string, value: unknown]>([
  ['env', [{ name: 'GOGC', value: '50' }]],
  ['env', [{ name: 'A', valueFrom: { secretKeyRef: { name: 'vault', key: 'token' } } }]],
  ['env[VAULT_TOKEN].name', 'VAULT_TOKEN'],
  ['command', ['--kubelet-client-key=/etc/kubernetes/pki/a.key', '--enable-bootstrap-token-auth=true']],
  ['spec', { automountServiceAccountToken: false, tolerations: [{ key: 'a', value: 'b' }], priority: 2 }],
])('leaves by structure at "%s": %j', (field, value) => expect(maskSecrets(value, field)).toEqual(value));
