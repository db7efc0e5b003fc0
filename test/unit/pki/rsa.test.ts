import { generatePrimeSync } from 'node:crypto';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { privateKeyPem } from '../../../src/pki/keys.ts';
import { generateRsaKey, rsaKeyFrom } from '../../../src/pki/rsa.ts';

test.each([2048, 3072])('a key of %i bits passes the check of openssl', async (bits) => {
  const key = await generateRsaKey(bits);
  expect(key.asymmetricKeyDetails).toEqual({ modulusLength: bits, publicExponent: 65_537n });
  const { stdout } = await execa({ input: privateKeyPem(key) })`openssl rsa -check -noout`;
  expect(stdout).toBe('RSA key ok');
});

test('primes that are alike, small, or share a factor with the exponent give no key', () => {
  const prime = (bits: number, options = {}) => generatePrimeSync(bits, { bigint: true, ...options }) as bigint;
  const p = prime(1024);
  let unfit = 0n;
  while (unfit >> 1022n !== 3n) unfit = prime(1024, { add: 2n * 65_537n, rem: 1n });
  expect([p, prime(1023), unfit].map((q) => rsaKeyFrom(p, q, 2048))).toEqual([undefined, undefined, undefined]);
});
