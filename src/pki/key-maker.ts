import { generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import type { KeyAlgorithm } from '../model/config.ts';

export interface KeyMaker {
  /** Starts generating these keys, in this order. They are only in memory, so this changes nothing on the host. */
  prepare(algorithm: KeyAlgorithm, names: string[]): void;
  /** The key that was prepared under this name, or else a new one. No key is given out twice. */
  take(algorithm: KeyAlgorithm, name?: string): Promise<KeyObject>;
}

const generate = promisify(generateKeyPair);

export async function generateKey(algorithm: KeyAlgorithm): Promise<KeyObject> {
  const size = Number(/\d+$/.exec(algorithm)?.[0]);
  const pair = algorithm.startsWith('RSA')
    ? generate('rsa', { modulusLength: size })
    : generate('ec', { namedCurve: `P-${size}` });
  return (await pair).privateKey;
}

/** Node's pool has four threads, and file access needs some of them too. */
const MAX_CONCURRENCY = 3;

export function createKeyMaker(cpus: number): KeyMaker {
  const limit = pLimit(Math.min(cpus, MAX_CONCURRENCY));
  const prepared = new Map<string, Promise<KeyObject>>();
  return {
    prepare(algorithm, names) {
      for (const name of names) prepared.set(`${algorithm} ${name}`, limit(generateKey, algorithm));
    },
    take(algorithm, name) {
      const key = prepared.get(`${algorithm} ${name}`);
      prepared.delete(`${algorithm} ${name}`);
      return key ?? limit(generateKey, algorithm);
    },
  };
}
