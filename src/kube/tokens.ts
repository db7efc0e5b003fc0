import { randomInt } from 'node:crypto';
import type { Secret } from 'kubernetes-types/core/v1';
import type { BootstrapToken } from '../model/config.ts';
import { milliseconds, timestamp } from '../model/duration.ts';
import { refused } from '../model/failure.ts';
import { sameMeaning } from '../model/json.ts';
import type { KubeClient } from './client.ts';
import { SYSTEM_NAMESPACE, systemRef, type Reference } from './resources.ts';

/** A token to create. */
export type TokenSpec = BootstrapToken & { token: string };

/** A token as the cluster stores it. */
export interface StoredToken {
  token: string;
  description?: string;
  /** Absent for one that never expires. */
  expires?: string;
  usages: string[];
  groups: string[];
}

export const TOKEN_ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';
const SECRET_TYPE = 'bootstrap.kubernetes.io/token';
const USAGE_PREFIX = 'usage-bootstrap-';
/** Allows for the time between computing an expiry and the Secret's creationTimestamp. */
const CREATION_SLACK_MS = 2 * 60_000;

export function generateToken(): string {
  const word = (length: number): string =>
    Array.from({ length }, () => TOKEN_ALPHABET[randomInt(TOKEN_ALPHABET.length)]).join('');
  return `${word(6)}.${word(16)}`;
}

/** The ID is public, and may be shown. */
export function splitToken(token: string): { id: string; secret: string } {
  const [id = '', secret = ''] = token.split('.');
  return { id, secret };
}

/** Takes a token or its ID. */
export function tokenRef(token: string): Reference {
  return systemRef('Secret', `bootstrap-token-${splitToken(token).id}`);
}

export function hasExpired({ expires }: Pick<StoredToken, 'expires'>, now: number): boolean {
  // The API server treats an invalid expiry as expired.
  return expires !== undefined && !(Date.parse(expires) > now);
}

/** Starts the token's lifetime at `now`. */
export function issue({ ttl, expires, ...rest }: TokenSpec, now: number): StoredToken {
  if (expires !== undefined) return { ...rest, expires: timestamp(Date.parse(expires)) };
  const lifetime = milliseconds(ttl ?? '0');
  return { ...rest, expires: lifetime > 0 ? timestamp(now + lifetime) : undefined };
}

export function encodeToken({ token, description, expires, usages, groups }: StoredToken): Secret {
  const { id, secret } = splitToken(token);
  const fields = {
    'token-id': id,
    'token-secret': secret,
    description,
    expiration: expires,
    'auth-extra-groups': groups.join(','),
    ...Object.fromEntries(usages.map((usage) => [USAGE_PREFIX + usage, 'true'])),
  };
  const data = Object.entries(fields).flatMap(([key, value]): [string, string][] =>
    value ? [[key, Buffer.from(value).toString('base64')]] : [],
  );
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: tokenRef(token).name, namespace: SYSTEM_NAMESPACE },
    type: SECRET_TYPE,
    data: Object.fromEntries(data),
  };
}

/** Undefined for a Secret that the API server would not accept as a token either. */
export function decodeToken({ metadata, data = {} }: Secret): StoredToken | undefined {
  const field = (key: string): string | undefined => Buffer.from(data[key] ?? '', 'base64').toString() || undefined;
  const token = `${field('token-id')}.${field('token-secret')}`;
  if (!/^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(token) || metadata?.name !== tokenRef(token).name) return undefined;
  return {
    token,
    description: field('description'),
    expires: field('expiration'),
    usages: Object.keys(data)
      .filter((key) => key.startsWith(USAGE_PREFIX) && field(key) === 'true')
      .map((key) => key.slice(USAGE_PREFIX.length))
      .toSorted(),
    groups: field('auth-extra-groups')?.split(',') ?? [],
  };
}

export async function listTokens(api: KubeClient): Promise<StoredToken[]> {
  const collection = { apiVersion: 'v1', kind: 'Secret', namespace: SYSTEM_NAMESPACE };
  const secrets = await api.list<Secret>(collection, { fieldSelector: `type=${SECRET_TYPE}` });
  return secrets.flatMap((secret) => decodeToken(secret) ?? []);
}

/** Creates none of them if any ID is taken. */
export async function createTokens(api: KubeClient, specs: TokenSpec[], now: number): Promise<void> {
  for (const { token } of specs) {
    if (await api.get(tokenRef(token))) {
      throw refused('token-exists', `A token with the ID ${splitToken(token).id} already exists.`);
    }
  }
  await Promise.all(specs.map((spec) => api.create(encodeToken(issue(spec, now)))));
}

/** A token that matches its spec keeps its expiry, so that a rerun does not extend its lifetime. */
export async function ensureToken(api: KubeClient, spec: TokenSpec, now: number): Promise<boolean> {
  const present = await api.get<Secret>(tokenRef(spec.token));
  if (present && isIssuedFrom(present, spec, now)) return false;
  // A new Secret, since the lifetime is measured from its creationTimestamp.
  if (present) await api.delete(tokenRef(spec.token));
  return api.ensure(encodeToken(issue(spec, now)));
}

function isIssuedFrom(present: Secret, spec: TokenSpec, now: number): boolean {
  const stored = decodeToken(present);
  if (!stored || hasExpired(stored, now)) return false;
  const wanted = issue(spec, Date.parse(present.metadata?.creationTimestamp ?? timestamp(now)));
  const gap = Math.abs(Date.parse(stored.expires ?? '') - Date.parse(wanted.expires ?? ''));
  const expires = spec.ttl !== undefined && gap <= CREATION_SLACK_MS ? stored.expires : wanted.expires;
  return sameMeaning(encodeToken(stored), encodeToken({ ...wanted, expires }));
}
