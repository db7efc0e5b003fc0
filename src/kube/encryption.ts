// The API server's EncryptionConfiguration, and whether it decrypts what is stored in etcd.
import { createDecipheriv } from 'node:crypto';
import { digList, digString, isObject } from '../model/json.ts';
import { tryFromYaml } from '../model/yaml.ts';
import { decryptGcm } from './sealing.ts';

/** One key of one provider. */
export interface EncryptionKey {
  provider: string;
  /** What each value that it encrypted begins with. */
  prefix: string;
  secret: Buffer;
}

/** One entry of `resources`. The first that names an object's resource is the one that applies to it. */
export interface EncryptionRule {
  /** Such as `secrets`, `widgets.example.com` and `*.apps`. */
  resources: string[];
  keys: EncryptionKey[];
  /** Whether the first key encrypts what is written. */
  encrypts: boolean;
  /** Whether `identity` is among its providers. */
  readsPlainText: boolean;
}

export interface EncryptionConfig {
  rules: EncryptionRule[];
  /** Whether any resource is written encrypted. Otherwise the keys are only for reading. */
  encrypts: boolean;
  /** Those that apply to Secrets. */
  keys: EncryptionKey[];
}

export const ENCRYPTED = 'k8s:enc:';
/** A stored object begins with Kubernetes' protobuf magic number, or is JSON. */
const STORED_OBJECT = /^(k8s\0|\{")/;
const SECRET_RESOURCES = ['secrets', 'secrets.', '*.', '*.*'];
/** The resources whose folder in etcd has another name. */
const STORED_AS: Partial<Record<string, string>> = {
  nodes: 'minions',
  ingresses: 'ingress',
  replicationcontrollers: 'controllers',
};
const CBC_IV_BYTES = 16;

function keysOf(entry: unknown): EncryptionKey[] {
  return Object.entries(isObject(entry) ? entry : {}).flatMap(([provider, settings]) =>
    (provider === 'kms' ? [settings] : digList(settings, 'keys')).map((key) => ({
      provider,
      prefix: `${ENCRYPTED}${provider}:${digString(settings, 'apiVersion') ?? 'v1'}:${digString(key, 'name')}:`,
      secret: Buffer.from(digString(key, 'secret') ?? '', 'base64'),
    })),
  );
}

/** Undefined if the text is not an EncryptionConfiguration. */
export function parseEncryptionConfig(text: string | undefined): EncryptionConfig | undefined {
  const rules = digList(tryFromYaml(text), 'resources').map((entry): EncryptionRule => {
    const providers = digList(entry, 'providers');
    return {
      resources: digList(entry, 'resources').map(String),
      keys: providers.flatMap(keysOf),
      encrypts: keysOf(providers[0]).length > 0,
      readsPlainText: providers.some((provider) => isObject(provider) && 'identity' in provider),
    };
  });
  if (rules.length === 0) return undefined;
  const secretRules = rules.filter(({ resources }) => resources.some((name) => SECRET_RESOURCES.includes(name)));
  return { rules, encrypts: rules.some(({ encrypts }) => encrypts), keys: secretRules.flatMap(({ keys }) => keys) };
}

/** Whether these rules leave an object that is stored without encryption unreadable. */
export function refusesPlainText(rules: EncryptionRule[], etcdKey: string, value: Buffer): boolean {
  const text = value.toString('latin1', 0, 512);
  if (!STORED_OBJECT.test(text)) return false;
  const group = /^(?:k8s\0.{4}|.*?"apiVersion":")([\w.-]+)\/v\d/s.exec(text)?.[1] ?? '';
  const applies = (resource: string): boolean => {
    const [name = '', ...rest] = resource.split('.');
    const isNamed = name === '*' || etcdKey.includes(`/${STORED_AS[name] ?? name}/`);
    return isNamed && ['*', group].includes(rest.join('.'));
  };
  return rules.find(({ resources }) => resources.some(applies))?.readsPlainText === false;
}

function decryptCbc(secret: Buffer, data: Buffer): Buffer {
  const decipher = createDecipheriv(`aes-${secret.length * 8}-cbc`, secret, data.subarray(0, CBC_IV_BYTES));
  return Buffer.concat([decipher.update(data.subarray(CBC_IV_BYTES)), decipher.final()]);
}

/** Only the key's name is compared for secretbox, which Node.js lacks, and for KMS, whose key is remote. */
function decrypts({ provider, prefix, secret }: EncryptionKey, etcdKey: string, value: Buffer): boolean {
  if (!value.subarray(0, Buffer.byteLength(prefix)).equals(Buffer.from(prefix))) return false;
  if (provider !== 'aescbc' && provider !== 'aesgcm') return true;
  const data = value.subarray(Buffer.byteLength(prefix));
  try {
    const plain = provider === 'aescbc' ? decryptCbc(secret, data) : decryptGcm(data, secret, etcdKey);
    return STORED_OBJECT.test(plain?.toString('latin1', 0, 4) ?? '');
  } catch {
    // A wrong key shows as bad padding.
    return false;
  }
}

/** The provider and key that encrypted a stored Secret, as in `aescbc key1`, if this configuration cannot decrypt it. */
export function keyLacking({ keys }: EncryptionConfig, etcdKey: string, value: Buffer): string | undefined {
  const [, provider, name] = /^k8s:enc:(\w+):v\d+:([^:]*):/.exec(value.toString('latin1', 0, 300)) ?? [];
  return !provider || keys.some((key) => decrypts(key, etcdKey, value)) ? undefined : `${provider} key "${name}"`;
}
