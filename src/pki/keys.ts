import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { pemBlocks } from './certificate.ts';

const CURVES: Record<string, string> = { prime256v1: 'P256', secp384r1: 'P384', secp521r1: 'P521' };

/** Undefined for a key that is absent, invalid or encrypted, or is neither RSA nor ECDSA. */
export function readPrivateKey(pem: string | undefined): KeyObject | undefined {
  try {
    const key = createPrivateKey(pemBlocks(pem, 'PRIVATE KEY')[0] ?? '');
    return key.asymmetricKeyType === 'rsa' || key.asymmetricKeyType === 'ec' ? key : undefined;
  } catch {
    return undefined;
  }
}

/** In the formats that kubeadm writes: PKCS #1 and SEC 1. */
export function privateKeyPem(key: KeyObject): string {
  return key.export({ type: key.asymmetricKeyType === 'rsa' ? 'pkcs1' : 'sec1', format: 'pem' }).toString();
}

export function publicKeyPem(privateKey: KeyObject): string {
  return createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString();
}

/** Whether a file of public keys, which has several during a rotation, includes this private key's. */
export function holdsPublicKey(pem: string, privateKey: KeyObject): boolean {
  const wanted = createPublicKey(privateKey);
  return [...pemBlocks(pem, 'KEY'), ...pemBlocks(pem, 'CERTIFICATE')].some((block) => {
    try {
      return createPublicKey(block).equals(wanted);
    } catch {
      return false;
    }
  });
}

/** As a value of `encryptionAlgorithm`, such as `RSA-2048`. */
export function algorithmOf(key: KeyObject): string {
  const { modulusLength, namedCurve = '' } = key.asymmetricKeyDetails ?? {};
  return key.asymmetricKeyType === 'rsa' ? `RSA-${modulusLength}` : `ECDSA-${CURVES[namedCurve] ?? namedCurve}`;
}
