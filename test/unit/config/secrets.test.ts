import { expect, test } from 'vitest';
import { initDefaults, joinDefaults } from '../../../src/config/examples.ts';
import { loadInit } from '../../../src/config/load-init.ts';
import { loadJoin } from '../../../src/config/load-join.ts';
import { requestedTokens } from '../../../src/config/token-request.ts';
import { EXAMPLE_TOKEN } from '../../../src/model/example-token.ts';
import { doc, hostWith, initFrom, joinFrom, validationOf, KEY, linesOf, PIN, TOKEN } from './support.ts';

const ENDPOINT = '192.0.2.1:6443';
const pinned = { 'discovery-token-ca-cert-hash': [PIN] };
const withToken = (content: string | Buffer) => hostWith('', { files: { '/root/token': content } });

test.each([TOKEN, `${TOKEN}\n`, `\uFEFF ${TOKEN}\r\n\r\n`, Buffer.from(`\uFEFF${TOKEN}\r\n`, 'utf16le')])(
  'a token is read from a file that holds %j',
  async (content) => {
    const { init } = await loadInit(withToken(content), { 'token-file': 'token' });
    expect(init.bootstrapTokens).toMatchObject([{ token: TOKEN }]);
  },
);

test("each of join's secrets has a file of its own", async () => {
  const other = TOKEN.replace('k', 'z');
  const host = hostWith('', { files: { '/a': TOKEN, '/b': other, '/key': KEY } });
  const files = { 'discovery-token-file': '/a', 'tls-bootstrap-token-file': '/b', 'certificate-key-file': '/key' };
  expect((await loadJoin(host, { ...pinned, ...files, 'control-plane': true }, ENDPOINT)).join).toMatchObject({
    discovery: { bootstrapToken: { token: TOKEN }, tlsBootstrapToken: other },
    controlPlane: { certificateKey: KEY },
  });
});

test.each([
  ['\n', { 'token-file': 'token' }, '--token-file: token is empty.'],
  [`${TOKEN}\n${TOKEN}`, { 'token-file': 'token' }, '--token-file: token must contain one word and nothing else.'],
  [
    TOKEN,
    { 'certificate-key-file': 'token' },
    '--certificate-key-file: the text in token must be 64 hexadecimal digits.',
  ],
  [TOKEN, { 'token-file': 'gone' }, 'Cannot read --token-file from gone: there is no such file.'],
  [TOKEN, { 'token-file': '' }, '--token-file takes the name of a file.'],
  [TOKEN, { 'token-file': '-', config: '-' }, 'Only one of --config and --token-file can read standard input.'],
])('%j with %j is refused, and not quoted', async (content, flags, message) => {
  await expect(loadInit(withToken(content), flags)).rejects.toMatchObject({ kind: 'invalid', message });
});

test('the example token is refused wherever it would be created or used', async () => {
  const file = doc('Init', `bootstrapTokens: [{token: ${EXAMPLE_TOKEN}}]`);
  for (const loading of [
    () => loadInit(hostWith(file), { config: 'c.yaml' }, { usesTokens: true }),
    () => loadInit(withToken(EXAMPLE_TOKEN), { 'token-file': 'token' }, { usesTokens: true }),
    () => joinFrom(undefined, { ...pinned, token: EXAMPLE_TOKEN }, ENDPOINT),
    () => joinFrom(undefined, { 'discovery-file': '/a', 'tls-bootstrap-token': EXAMPLE_TOKEN }),
  ]) {
    expect(await linesOf(loading())).toEqual([expect.stringMatching(/^error token-public /)]);
  }
  expect(() => requestedTokens({ token: EXAMPLE_TOKEN })).toThrow('public example token');
  expect(await linesOf(initFrom(file))).toEqual([]);
});

test('the printed defaults hold no token, and turn no check off', async () => {
  const host = hostWith();
  expect(JSON.stringify([await initDefaults(host), joinDefaults(host)])).not.toMatch(/"token"|abcdef|unsafe/);
});

test("an origin keeps neither a variable's value nor a secret argument's", async () => {
  const body =
    'apiServer:\n  extraEnvs: [{name: A, value: PLANTED}]\n  extraArgs: [{name: signing-key, value: PLANTED}]';
  const { origins } = await initFrom(doc('Cluster', body));
  expect(origins.filter(({ value }) => value === '***').map(({ field }) => field)).toEqual([
    'apiServer.extraEnvs[0].value',
    'apiServer.extraArgs.signing-key',
  ]);
});

test.each(['a"b', "a'b", 'a\\b'])('the kubelet argument %s would not arrive whole, and is refused', async (value) => {
  const body = `nodeRegistration: {kubeletExtraArgs: [{name: provider-id, value: ${JSON.stringify(value)}}]}`;
  expect(await validationOf(doc('Init', body))).toEqual([
    expect.stringMatching(/^error .*provider-id contains a quote or a/),
  ]);
});
