import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { keyFileOf, readKeyring, sealingKey } from '../../../src/kube/keyring.ts';

const fixture = JSON.parse(readFileSync(`${import.meta.dirname}/fixtures/keyring-1.json`, 'utf8'));
const keys = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
const apiWith = (data = {}) => ({ get: async () => ({ data: { ...fixture.secret.data, ...data } }) }) as never;

test('format 1 opens', async () => {
  const keyring = await readKeyring(apiWith());
  expect(keyring).toMatchObject({ stage: 'add-key' });
  expect(keyFileOf(keyring!, sealingKey(fixture.serviceAccountKey))).toEqual({ keys, encrypts: true });
});

test('another service account key opens nothing, which a node that has the keys does not mind', async () => {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const other = sealingKey(privateKey.export({ type: 'pkcs8', format: 'pem' }).toString());
  const keyring = (await readKeyring(apiWith()))!;
  expect(() => keyFileOf(keyring, other, keys.slice(0, 1))).toThrow('sa.key does not open');
  expect(keyFileOf(keyring, other, keys.toReversed()).keys).toEqual(keys);
});

test.for([{ formatVersion: btoa('2') }, { stage: btoa('skip') }, { names: '' }])('%j is refused', async (data) => {
  await expect(readKeyring(apiWith(data))).rejects.toThrow('was edited, or is from a newer nodeboot');
});
