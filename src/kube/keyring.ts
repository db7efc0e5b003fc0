// The Secret through which control planes share their encryption keys. docs/formats.md describes its format.
import { hkdfSync, randomBytes } from 'node:crypto';
import type { Secret } from 'kubernetes-types/core/v1';
import * as z from 'zod';
import { keyName, type KeyFile } from '../../templates/encryption-config.ts';
import { refused } from '../model/failure.ts';
import { advice, command } from '../model/remedy.ts';
import { readPrivateKey } from '../pki/keys.ts';
import type { KubeClient } from './client.ts';
import { describeReference, SYSTEM_NAMESPACE, systemRef } from './resources.ts';
import { seal, unseal } from './sealing.ts';

/** A stage begins once every control plane has finished the one before. */
export const STAGES = ['add-key', 'promote-key', 'rewrite', 'drop-key', 'done'] as const;
export type Stage = (typeof STAGES)[number];

export interface Keyring {
  stage: Stage;
  /** In the order that every API server is to have. */
  names: string[];
  sealed: Buffer;
  resourceVersion?: string;
}

export const KEYRING = systemRef('Secret', 'nodeboot-encryption');
export const STORE_KEYS_AGAIN = command(
  'On a control plane that works, store its keys again:',
  'nodeboot',
  'reconfigure',
);
const KEY_BYTES = 32;

const format1 = z.object({
  formatVersion: z.literal('1'),
  stage: z.enum(STAGES),
  names: z.string().regex(/^key-\w+(,key-\w+)?$/),
  keys: z.string(),
});

export function generateEncryptionKey(): Buffer {
  return randomBytes(KEY_BYTES);
}

/** A first key is added for reading only, since the other API servers do not have it yet. */
export function encryptsAt({ stage, names }: Pick<Keyring, 'stage' | 'names'>): boolean {
  return stage !== 'add-key' || names.length > 1;
}

export async function readKeyring(api: Pick<KubeClient, 'get'>): Promise<Keyring | undefined> {
  const secret = await api.get<Secret>(KEYRING);
  if (!secret) return undefined;
  const fields = Object.entries(secret.data ?? {}).map(([name, value]) => [name, atob(value)]);
  const { data } = format1.safeParse(Object.fromEntries(fields));
  if (!data) {
    throw refused(
      'encryption-keys-unusable',
      `${describeReference(KEYRING)} was edited, or is from a newer nodeboot.`,
      {
        remedies: [
          advice('Upgrade nodeboot. Or delete that Secret, and run `nodeboot reconfigure` to store it again.'),
        ],
      },
    );
  }
  const { resourceVersion } = secret.metadata ?? {};
  return { stage: data.stage, names: data.names.split(','), sealed: Buffer.from(data.keys, 'binary'), resourceVersion };
}

/** Every control plane has the service account key, and neither etcd nor a reader of Secrets has it. */
export function sealingKey(serviceAccountKey: string | undefined): string {
  const key = readPrivateKey(serviceAccountKey)?.export({ type: 'pkcs8', format: 'der' });
  if (!key) throw refused('encryption-keys-unusable', 'This node has no sa.key, which protects the shared keys.');
  return Buffer.from(hkdfSync('sha256', key, '', KEYRING.name, KEY_BYTES)).toString('hex');
}

/** Fails with status 409 if someone else has stored it since `present` was read. */
export async function storeKeyring(
  api: Pick<KubeClient, 'create' | 'replace'>,
  { stage, keys, sealWith }: { stage: Stage; keys: Buffer[]; sealWith: string },
  present?: Keyring,
): Promise<Keyring> {
  const [names, sealed] = [keys.map(keyName), seal(Buffer.concat(keys), sealWith)];
  const secret: Secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: KEYRING.name, namespace: SYSTEM_NAMESPACE, resourceVersion: present?.resourceVersion },
    data: { formatVersion: btoa('1'), stage: btoa(stage), names: btoa(names.join()), keys: sealed.toString('base64') },
  };
  const { metadata } = await (present ? api.replace(secret) : api.create(secret));
  return { stage, names, sealed, resourceVersion: metadata?.resourceVersion };
}

/** The file that the keyring asks for. `own` are the keys that this node has already. */
export function keyFileOf(keyring: Keyring, sealWith: string, own: Buffer[] = []): KeyFile {
  const opened = unseal(keyring.sealed, sealWith) ?? Buffer.alloc(0);
  const known = [...own, opened.subarray(0, KEY_BYTES), opened.subarray(KEY_BYTES)];
  const keys = keyring.names.flatMap((name) => known.find((key) => keyName(key) === name) ?? []);
  if (keys.length === keyring.names.length) return { keys, encrypts: encryptsAt(keyring) };
  const cause = `This node's sa.key does not open the keys in ${describeReference(KEYRING)}.`;
  throw refused('encryption-keys-unusable', cause, {
    remedies: [advice('Give all control planes the same sa.key.'), STORE_KEYS_AGAIN],
  });
}
