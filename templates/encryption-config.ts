import { hash } from 'node:crypto';
import type { JsonObject } from '../src/model/json.ts';

/** What one API server's EncryptionConfiguration says. It can always read Secrets that are not encrypted. */
export interface KeyFile {
  keys: Buffer[];
  /** Whether it writes with the first key. Otherwise it writes plain text. */
  encrypts: boolean;
}

/** The name follows from the key, so that nodes with the same names have the same keys. */
export function keyName(key: Buffer): string {
  return `key-${hash('sha256', key).slice(0, 12)}`;
}

/** What a value in etcd begins with. */
export function keyPrefix(key: Buffer): string {
  return `k8s:enc:secretbox:v1:${keyName(key)}:`;
}

export function encryptionConfig({ keys, encrypts }: KeyFile): JsonObject {
  const secretbox = { keys: keys.map((key) => ({ name: keyName(key), secret: key.toString('base64') })) };
  const providers = encrypts ? [{ secretbox }, { identity: {} }] : [{ identity: {} }, { secretbox }];
  return {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers }],
  };
}
