import { generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import type { KeyAlgorithm } from '../model/config.ts';
import { generateRsaKey } from './rsa.ts';

export interface KeyMaker {
  /** Starts on keys that will be asked for soon. They are only in memory, so this is no effect. */
  prepare(algorithm: KeyAlgorithm, count: number): void;
  /** A private key that nobody else got. Callers are served in the order in which they ask. */
  take(algorithm: KeyAlgorithm): Promise<KeyObject>;
}

const generate = promisify(generateKeyPair);

export async function generateKey(algorithm: KeyAlgorithm): Promise<KeyObject> {
  const size = Number(/\d+$/.exec(algorithm)?.[0]);
  if (algorithm.startsWith('RSA')) return generateRsaKey(size);
  return (await generate('ec', { namedCurve: `P-${size}` })).privateKey;
}

/** Node's pool has four threads, and file access needs some of them too. */
const MOST_AT_ONCE = 3;

export function createKeyMaker(cpus: number): KeyMaker {
  const width = Math.min(cpus, MOST_AT_ONCE);
  const spare = new Map<KeyAlgorithm, Promise<KeyObject>[]>();
  const queue: (() => Promise<void>)[] = [];
  let busy = 0;

  const advance = (): void => {
    const job = busy < width ? queue.shift() : undefined;
    if (!job) return;
    busy++;
    void job().then(() => {
      busy--;
      advance();
    });
  };
  const order = (algorithm: KeyAlgorithm): Promise<KeyObject> =>
    new Promise((resolve, reject) => {
      queue.push(() => generateKey(algorithm).then(resolve, reject));
      advance();
    });

  return {
    prepare: (algorithm, count) => {
      const ordered = Array.from({ length: count }, () => order(algorithm));
      spare.set(algorithm, [...(spare.get(algorithm) ?? []), ...ordered]);
    },
    take: (algorithm) => spare.get(algorithm)?.shift() ?? order(algorithm),
  };
}
