// OpenSSL 3 builds each prime of an RSA key around auxiliary ones, which takes twice as long. FIPS 186-4 also allows
// plain random primes (B.3.3), as Go and so kubeadm use. The primes are still OpenSSL's.
import { createPrivateKey, generatePrime, type KeyObject } from 'node:crypto';

const EXPONENT = 65_537n;

function randomPrime(bits: number): Promise<bigint> {
  return new Promise((resolve, reject) => {
    generatePrime(bits, { bigint: true }, (error, prime) => (error ? reject(error) : resolve(prime)));
  });
}

/** The greatest common divisor, and the x for which `value * x` leaves it over, modulo `modulus`. */
function euclid(value: bigint, modulus: bigint): { divisor: bigint; inverse: bigint } {
  let [rest, nextRest, factor, nextFactor] = [value, modulus, 1n, 0n];
  while (nextRest !== 0n) {
    const quotient = rest / nextRest;
    [rest, nextRest] = [nextRest, rest - quotient * nextRest];
    [factor, nextFactor] = [nextFactor, factor - quotient * nextFactor];
  }
  return { divisor: rest, inverse: ((factor % modulus) + modulus) % modulus };
}

function base64url(value: bigint): string {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex').toString('base64url');
}

/** Undefined for primes that miss one of the standard's conditions (B.3.1). */
export function rsaKeyFrom(p: bigint, q: bigint, bits: number): KeyObject | undefined {
  const half = BigInt(bits / 2);
  const isLarge = (prime: bigint): boolean => prime * prime >= 1n << (2n * half - 1n) && prime < 1n << half;
  const areApart = (p > q ? p - q : q - p) > 1n << (half - 100n);
  const { divisor, inverse: d } = euclid(EXPONENT, ((p - 1n) * (q - 1n)) / euclid(p - 1n, q - 1n).divisor);
  if (!isLarge(p) || !isLarge(q) || !areApart || divisor !== 1n || d <= 1n << half) return undefined;
  const numbers = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: euclid(q, p).inverse };
  const fields = Object.entries(numbers).map(([name, value]) => [name, base64url(value)] as const);
  return createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...Object.fromEntries(fields) } });
}

export async function generateRsaKey(bits: number): Promise<KeyObject> {
  const [p, q] = [await randomPrime(bits / 2), await randomPrime(bits / 2)];
  return rsaKeyFrom(p, q, bits) ?? generateRsaKey(bits);
}
