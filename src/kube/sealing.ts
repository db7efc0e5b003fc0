// AES-256-GCM as kubeadm uses it for the certificates that control planes share: nonce, ciphertext, tag.
import { createCipheriv, createDecipheriv, randomBytes, type CipherGCMTypes } from 'node:crypto';

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function generateCertificateKey(): string {
  return randomBytes(32).toString('hex');
}

export function seal(plain: Buffer, key: string): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', Buffer.from(key, 'hex'), nonce);
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined for a wrong key, or for modified data. The API server's aesgcm provider has the same layout. */
export function decryptGcm(data: Buffer, key: Buffer, authenticatedData = ''): Buffer | undefined {
  if (data.length < NONCE_BYTES + TAG_BYTES) return undefined;
  try {
    const algorithm = `aes-${key.length * 8}-gcm` as CipherGCMTypes;
    const decipher = createDecipheriv(algorithm, key, data.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(authenticatedData)).setAuthTag(data.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    return undefined;
  }
}

export function unseal(sealed: Buffer, key: string): Buffer | undefined {
  return decryptGcm(sealed, Buffer.from(key, 'hex'));
}
