// An API server starts without a key that only custom resources need, so a health check cannot detect a lost key.
import type { Pod } from 'kubernetes-types/core/v1';
import { componentContainer, podFlag } from '../../diagnosis/checks/pod-command.ts';
import { rethrowExplained } from '../../etcd/errors.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import {
  ENCRYPTED,
  parseEncryptionConfig,
  refusesPlainText,
  type EncryptionKey,
  type EncryptionRule,
} from '../../kube/encryption.ts';
import { refused, type Failure } from '../../model/failure.ts';
import type { Evidence } from '../../model/finding.ts';
import { ENCRYPTION_FLAG } from '../../model/maintenance.ts';
import { mountedPath } from '../../model/pod-mounts.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import { storedObjects } from '../stored-objects.ts';

interface Key extends EncryptionKey {
  /** As the configuration names it: `secrets`, `widgets.example.com`, `*.apps`. */
  resource: string;
  encryptsWrites: boolean;
}

function keysIn(rules: EncryptionRule[] = []): Key[] {
  return rules.flatMap(({ resources, keys, encrypts }) =>
    resources.flatMap((resource) =>
      keys.map((key, index) => ({ ...key, resource, encryptsWrites: encrypts && index === 0 })),
    ),
  );
}

/** Null if the pod has no such flag, and undefined if no volume contains the file. */
function fileOf(pod: Pod): string | null | undefined {
  const path = podFlag(pod, ENCRYPTION_FLAG);
  return path === undefined ? null : mountedPath(pod, path, componentContainer(pod))?.hostPath;
}

/** Undefined if the file cannot be read or parsed. */
async function rulesOf({ files }: Host, pod: Pod): Promise<EncryptionRule[] | undefined> {
  const path = fileOf(pod);
  if (path === null) return [];
  return path === undefined ? undefined : parseEncryptionConfig(await files.read(path))?.rules;
}

function covers(resource: string, other: string): boolean {
  const group = other.split('.').slice(1).join('.');
  return resource === other || resource === '*.*' || resource === `*.${group}`;
}

function isSameKey(one: EncryptionKey, other: EncryptionKey): boolean {
  return one.prefix === other.prefix && one.secret.equals(other.secret);
}

function isAmong(key: Key, keys: Key[]): boolean {
  return keys.some((one) => isSameKey(one, key) && covers(one.resource, key.resource));
}

/** Whether the second API server writes objects that the first could not read. */
export async function encryptsWithNewKey(host: Host, before: Pod, after: Pod): Promise<boolean> {
  if (fileOf(before) === fileOf(after)) return false;
  const [had, has] = [keysIn(await rulesOf(host, before)), await rulesOf(host, after)];
  return !has || keysIn(has).some((key) => key.encryptsWrites && !isAmong(key, had));
}

/** The first object in etcd that matches. */
async function findStored(
  context: Context,
  pod: Pod,
  httpEndpoints: string[] | undefined,
  matches: (key: string, value: Buffer) => boolean,
): Promise<{ key: string; value: Buffer } | undefined> {
  context.progress('searching etcd for objects that would become unreadable');
  for await (const entry of storedObjects(context, pod, { httpEndpoints }))
    if (matches(entry.key, entry.value)) return entry;
  return undefined;
}

function unsafe(why: string, evidence: Evidence[] = []): Failure {
  return refused('change-unsafe', `--${ENCRYPTION_FLAG} cannot be changed this way: ${why}`, {
    evidence,
    remedies: [
      advice('Keep the flag and its volume, and list the old providers in the new file too.'),
      advice(
        'To remove a key, first list another key or `identity` before it on every control-plane node, then rewrite every object (kubectl get secrets -A -o json | kubectl replace -f -).',
      ),
    ],
  });
}

/** Refuses an API server that could not read every stored object. */
export async function guardEncryption(
  context: Context,
  before: Pod,
  after: Pod,
  httpEndpoints?: string[],
): Promise<void> {
  if (fileOf(before) === fileOf(after)) return;
  const [old, rules = []] = [await rulesOf(context.host, before), await rulesOf(context.host, after)];
  const kept = keysIn(rules);
  const lost = keysIn(old).filter((key) => !isAmong(key, kept));
  const inUse = lost.find(({ encryptsWrites }) => encryptsWrites);
  if (inUse) throw unsafe(`${inUse.resource} are being encrypted with a key that the API server would no longer have.`);
  if (old && lost.length === 0 && rules.every(({ readsPlainText }) => readsPlainText)) return;

  // An object's etcd key identifies its resource only approximately.
  const needsLostKey = (key: string, value: Buffer): boolean => {
    const start = value.toString('latin1', 0, 512);
    // Without the old file, any encrypted object may need a key from it.
    if (!old) return start.startsWith(ENCRYPTED);
    const needed = lost.find(({ prefix }) => start.startsWith(prefix));
    return !!needed && !kept.some((one) => isSameKey(one, needed) && key.includes(`/${one.resource.split('.')[0]}/`));
  };
  const isLost = (key: string, value: Buffer): boolean =>
    needsLostKey(key, value) || (refusesPlainText(rules, key, value) && !refusesPlainText(old ?? [], key, value));
  const found = await attemptRead(() => findStored(context, before, httpEndpoints, isLost).catch(rethrowExplained));
  if (found.status === 'unreadable') {
    throw unsafe(`etcd cannot be searched for objects that would become unreadable. ${found.failure.message}`);
  }
  if (!found.value) return;
  const why = needsLostKey(found.value.key, found.value.value)
    ? 'objects are encrypted with a key that the API server would no longer have.'
    : 'objects are not encrypted yet, and the API server can read them only if `identity` is one of the providers.';
  throw unsafe(why, [{ source: 'etcd', lines: [found.value.key] }]);
}
