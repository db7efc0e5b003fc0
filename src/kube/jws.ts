import { createHmac, timingSafeEqual } from 'node:crypto';
import { splitToken } from './tokens.ts';

const encode = (text: string): string => Buffer.from(text).toString('base64url');

/** A detached JWS. kubeadm compares it as text, so the header's order and spacing matter. */
export function sign(content: string, token: string): string {
  const { id, secret } = splitToken(token);
  const header = encode(JSON.stringify({ alg: 'HS256', kid: id }));
  // The key is the secret half alone, though Kubernetes' documentation says the whole token.
  const digest = createHmac('sha256', secret).update(`${header}.${encode(content)}`);
  return `${header}..${digest.digest('base64url')}`;
}

export function verify(content: string, token: string, signature: string): boolean {
  const expected = Buffer.from(sign(content, token));
  const given = Buffer.from(signature);
  return given.length === expected.length && timingSafeEqual(given, expected);
}
