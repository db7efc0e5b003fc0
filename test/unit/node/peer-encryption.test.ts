import { createCipheriv, randomBytes } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { checkPeerEncryption } from '../../../src/node/set-up/peer-encryption.ts';
import { convergedHost, PKI, contextOn } from '../pki/support.ts';
import { fakeApi } from '../support/fake-api.ts';
import { fakeHost } from '../support/fake-host.ts';

const FILE = `${PKI}/enc.yaml`;
const FLAG = `--encryption-provider-config=${FILE}`;
const RELOAD = '--encryption-provider-config-automatic-reload=true';
const SECRET = '/registry/secrets/kube-system/a';
const key = randomBytes(32);

let uploaded;
beforeAll(async () => {
  const { files } = await convergedHost();
  const paths = ['ca.crt', 'ca.key', 'etcd/ca.crt', 'etcd/ca.key'].map((name) => `${PKI}/${name}`);
  uploaded = await Promise.all(paths.map(async (path) => ({ path, content: await files.readBytes(path) })));
});

const keyed = (provider: string, secret = key, name = 'k1') => ({
  [provider]: { keys: [{ name, secret: secret.toString('base64') }] },
});
const config = (...providers: object[]) => JSON.stringify({ resources: [{ resources: ['secrets'], providers }] });

function encrypted(provider: 'aescbc' | 'aesgcm') {
  const iv = randomBytes(provider === 'aescbc' ? 16 : 12);
  const cipher = createCipheriv(provider === 'aescbc' ? 'aes-256-cbc' : 'aes-256-gcm', key, iv);
  if (provider === 'aesgcm') cipher.setAAD(Buffer.from(SECRET));
  const data = [
    cipher.update('k8s\0a Secret'),
    cipher.final(),
    ...(provider === 'aesgcm' ? [cipher.getAuthTag()] : []),
  ];
  return Buffer.concat([Buffer.from(`k8s:enc:${provider}:v1:k1:`), iv, ...data]);
}

/** `peers` has the flags of each mirror pod by its node. `own` is what a patch gives this node, node1. */
async function check({ peers = { cp1: [FLAG] }, own = [FLAG], file = config(keyed('aescbc')), ...cluster } = {}) {
  const { stored = encrypted('aescbc'), down } = cluster;
  const api = fakeApi();
  const items = Object.entries(peers).map(([nodeName, args]) => ({
    metadata: { annotations: { 'kubeadm.kubernetes.io/etcd.advertise-client-urls': 'https://192.0.2.1:2379' } },
    spec: { nodeName, containers: [{ name: 'kube-apiserver', args }] },
  }));
  const kvs = [{ key: btoa(SECRET), value: stored.toString('base64') }];
  const request = async ({ url }) => {
    if (down && url.includes(down)) return api.refusal(503, 'not now');
    return api.reply(200, url.includes(':2379') ? { kvs } : { items });
  };
  const patch = { spec: { containers: [{ name: 'kube-apiserver', args: own }] } };
  const host = fakeHost({
    files: { [FILE]: file, '/p/kube-apiserver.json': JSON.stringify(patch) },
    network: { request },
  });
  const context = await contextOn(host);
  const settings = { ...context.settings, patchesDirectory: '/p' };
  const findings = await checkPeerEncryption({
    ...context,
    settings,
    uploaded,
    cluster: { server: 'https://cp:6443' },
  });
  expect(host.effects).toEqual([]);
  return findings;
}

test.each([
  ['nobody encrypts', { peers: { cp1: [] }, own: [] }],
  ['the same key', {}],
  ['the same key for GCM', { file: config(keyed('aesgcm')), stored: encrypted('aesgcm') }],
  ['a new key ahead of the old', { file: config(keyed('aescbc', randomBytes(32), 'k2'), keyed('aescbc')) }],
  [
    'a KMS of the same name',
    { file: config({ kms: { apiVersion: 'v2', name: 'v' } }), stored: Buffer.from('k8s:enc:kms:v2:v:x') },
  ],
  ['a key only for reading', { peers: { cp1: [] }, file: config({ identity: {} }, keyed('aescbc')) }],
  ["an earlier attempt's own pod", { peers: { cp1: [], node1: [FLAG] }, own: [] }],
])('passes: %s', async (_name, given) => {
  expect(await check(given)).toEqual([]);
});

test.each([
  ['one peer has the flag', { peers: { cp1: [], cp2: [FLAG] }, own: [] }, /on cp2 runs with.*"config","export"/],
  ['peers reload the file', { peers: { cp1: [FLAG, RELOAD] } }, /automatic-reload/],
  ['only this node would encrypt', { peers: { cp1: [] } }, /on cp1 runs without/],
  ['another key of the same name', { file: config(keyed('aescbc', randomBytes(32))) }, /aescbc key .*k1/],
  ['the same for GCM', { file: config(keyed('aesgcm', randomBytes(32))), stored: encrypted('aesgcm') }, /aesgcm key/],
  ['no key of that name', { file: config(keyed('aescbc', key, 'k2')) }, /aescbc key .*k1/],
  ['an empty file', { file: '' }, /not an EncryptionConfiguration/],
])('refuses: %s', async (_name, given, words) => {
  const findings = await check(given);
  expect(findings).toMatchObject([{ id: 'encryption-differs', severity: 'error', check: 'Encryption' }]);
  expect(JSON.stringify(findings)).toMatch(words);
  expect(JSON.stringify(findings)).not.toContain(key.toString('base64'));
});

test.each([
  ['the API fails', { down: ':6443', own: [] }],
  ['no mirror pod comes', { peers: {}, own: [] }],
  ['etcd fails', { down: ':2379' }],
])('cannot tell, and so refuses: %s', async (_name, given) => {
  expect(await check(given)).toMatchObject([{ id: 'encryption-unknown', severity: 'error', check: 'Encryption' }]);
});
