// The API server's EncryptionConfiguration, and whether it opens what is stored in etcd.
import { createDecipheriv, type CipherGCMTypes } from 'node:crypto';
import { dig, digString, isObject } from '../model/json.ts';
import { tryFromYaml } from '../model/yaml.ts';

/** One key of one provider. */
export interface EncryptionKey {
  provider: string;
  /** What each value that it encrypted begins with. */
  prefix: string;
  secret: Buffer;
}

export interface EncryptionConfig {
  /** Whether any resource is written encrypted. Otherwise the keys are only for reading. */
  encrypts: boolean;
  /** Those that apply to Secrets. */
  keys: EncryptionKey[];
}

const ENCRYPTED = 'k8s:enc:';
/** A stored object begins with the mark of Kubernetes' protobuf, or is JSON. */
const STORED_OBJECT = /^(k8s\0|\{")/;
const NAMES_OF_SECRETS = ['secrets', 'secrets.', '*.', '*.*'];
const [CBC_IV_BYTES, GCM_NONCE_BYTES, GCM_TAG_BYTES] = [16, 12, 16];

function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = dig(value, ...keys);
  return Array.isArray(found) ? found : [];
}

function keysOf(entry: unknown): EncryptionKey[] {
  return Object.entries(isObject(entry) ? entry : {}).flatMap(([provider, settings]) =>
    (provider === 'kms' ? [settings] : listAt(settings, 'keys')).map((key) => ({
      provider,
      prefix: `${ENCRYPTED}${provider}:${digString(settings, 'apiVersion') ?? 'v1'}:${digString(key, 'name')}:`,
      secret: Buffer.from(digString(key, 'secret') ?? '', 'base64'),
    })),
  );
}

/** Undefined if the text is no EncryptionConfiguration. */
export function parseEncryptionConfig(text: string | undefined): EncryptionConfig | undefined {
  const resources = listAt(tryFromYaml(text), 'resources');
  if (resources.length === 0) return undefined;
  return {
    encrypts: resources.some((entry) => keysOf(listAt(entry, 'providers')[0]).length > 0),
    keys: resources
      .filter((entry) => listAt(entry, 'resources').some((name) => NAMES_OF_SECRETS.includes(String(name))))
      .flatMap((entry) => listAt(entry, 'providers').flatMap(keysOf)),
  };
}

function decryptCbc(secret: Buffer, data: Buffer): Buffer {
  const decipher = createDecipheriv(`aes-${secret.length * 8}-cbc`, secret, data.subarray(0, CBC_IV_BYTES));
  return Buffer.concat([decipher.update(data.subarray(CBC_IV_BYTES)), decipher.final()]);
}

function decryptGcm(secret: Buffer, data: Buffer, etcdKey: string): Buffer {
  const cipher = `aes-${secret.length * 8}-gcm` as CipherGCMTypes;
  const decipher = createDecipheriv(cipher, secret, data.subarray(0, GCM_NONCE_BYTES));
  decipher.setAAD(Buffer.from(etcdKey)).setAuthTag(data.subarray(-GCM_TAG_BYTES));
  return Buffer.concat([decipher.update(data.subarray(GCM_NONCE_BYTES, -GCM_TAG_BYTES)), decipher.final()]);
}

/** Of secretbox and KMS only the key's name is compared: Node lacks the one, and the other's key is elsewhere. */
function opens({ provider, prefix, secret }: EncryptionKey, etcdKey: string, value: Buffer): boolean {
  if (!value.subarray(0, Buffer.byteLength(prefix)).equals(Buffer.from(prefix))) return false;
  if (provider !== 'aescbc' && provider !== 'aesgcm') return true;
  const data = value.subarray(Buffer.byteLength(prefix));
  try {
    const plain = provider === 'aescbc' ? decryptCbc(secret, data) : decryptGcm(secret, data, etcdKey);
    return STORED_OBJECT.test(plain.toString('latin1', 0, 4));
  } catch {
    // A wrong key shows as bad padding or a bad tag.
    return false;
  }
}

/** The provider and key that encrypted a stored Secret, as in `aescbc key1`, if this configuration cannot open it. */
export function keyLacking({ keys }: EncryptionConfig, etcdKey: string, value: Buffer): string | undefined {
  const [, provider, name] = /^k8s:enc:(\w+):v\d+:([^:]*):/.exec(value.toString('latin1', 0, 300)) ?? [];
  return !provider || keys.some((key) => opens(key, etcdKey, value)) ? undefined : `${provider} key "${name}"`;
}
