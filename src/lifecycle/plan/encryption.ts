// An API server that lacks a key starts all the same if only custom resources need it, so its health proves nothing.
import type { Pod } from 'kubernetes-types/core/v1';
import { componentContainer, effectiveFlags } from '../../diagnosis/checks/pod-command.ts';
import { etcdOfThisNode, reachEtcd } from '../../etcd/access.ts';
import { rethrowExplained } from '../../etcd/obstacles.ts';
import type { Host } from '../../host/host.ts';
import type { Workplace } from '../../host/wait.ts';
import { argumentValue } from '../../model/arguments.ts';
import { refused, type Failure } from '../../model/failure.ts';
import { dig, digString, isObject } from '../../model/json.ts';
import { mountedPath } from '../../model/pod-mounts.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { RETRY_MS } from '../../node/current-settings.ts';

const FLAG = 'encryption-provider-config';

interface Key {
  /** As the configuration names it: `secrets`, `widgets.example.com`, `*.apps`. */
  resource: string;
  /** What a value that it encrypted begins with. */
  prefix: string;
  secret?: string;
  encryptsWrites: boolean;
}

function listAt(value: unknown, key: string): unknown[] {
  const list = dig(value, key);
  return Array.isArray(list) ? list : [];
}

function keysOfProvider(provider: unknown): Pick<Key, 'prefix' | 'secret'>[] {
  return Object.entries(isObject(provider) ? provider : {}).flatMap(([kind, body]) =>
    kind === 'kms'
      ? { prefix: `k8s:enc:kms:${digString(body, 'apiVersion') ?? 'v1'}:${digString(body, 'name')}:` }
      : listAt(body, 'keys').map((key) => ({
          prefix: `k8s:enc:${kind}:v1:${digString(key, 'name')}:`,
          secret: digString(key, 'secret'),
        })),
  );
}

function keysIn(configuration: unknown): Key[] {
  return listAt(configuration, 'resources').flatMap((group) =>
    listAt(group, 'resources').flatMap((resource) =>
      listAt(group, 'providers').flatMap((provider, place) =>
        keysOfProvider(provider).map((key, index) => ({
          ...key,
          resource: String(resource),
          encryptsWrites: place === 0 && index === 0,
        })),
      ),
    ),
  );
}

function flagOf(pod: Pod, name: string): string | undefined {
  const container = componentContainer(pod);
  return argumentValue(container && effectiveFlags(container), name) || undefined;
}

/** Null where the pod has no such flag, and undefined where no volume holds the file. */
function fileOf(pod: Pod): string | null | undefined {
  const path = flagOf(pod, FLAG);
  return path === undefined ? null : mountedPath(pod, path, componentContainer(pod))?.hostPath;
}

async function keysAt({ files }: Host, path: string | null | undefined): Promise<Key[] | undefined> {
  if (path === null) return [];
  const configuration = path === undefined ? undefined : tryFromYaml(await files.read(path));
  return isObject(configuration) ? keysIn(configuration) : undefined;
}

function covers(resource: string, other: string): boolean {
  const group = other.split('.').slice(1).join('.');
  return resource === other || resource === '*.*' || resource === `*.${group}`;
}

function isAmong(key: Key, keys: Key[]): boolean {
  return keys.some(
    (one) => one.prefix === key.prefix && one.secret === key.secret && covers(one.resource, key.resource),
  );
}

/** Whether the second API server writes objects that the first could not read. */
export async function encryptsWithNewKey(host: Host, before: Pod, after: Pod): Promise<boolean> {
  if (fileOf(before) === fileOf(after)) return false;
  const [had = [], has] = [await keysAt(host, fileOf(before)), await keysAt(host, fileOf(after))];
  return has?.some((key) => key.encryptsWrites && !isAmong(key, had)) ?? true;
}

/** The first object in etcd that one of these keys encrypted. An object's path tells its resource only roughly. */
async function findEncrypted(workplace: Workplace, pod: Pod, lost: Key[], kept: Key[]): Promise<string | undefined> {
  const etcd = await reachEtcd(workplace, await etcdOfThisNode(workplace.host.files), { timeoutMs: RETRY_MS });
  const prefix = `/${(flagOf(pod, 'etcd-prefix') ?? 'registry').replace(/^\/|\/$/g, '')}/`;
  workplace.progress('looking for encrypted objects in etcd');
  for await (const { key, value } of etcd.entries(prefix)) {
    const start = value.toString('latin1', 0, 512);
    const needed = lost.find((one) => start.startsWith(one.prefix));
    const isReadable = (one: Key): boolean =>
      one.prefix === needed?.prefix && one.secret === needed.secret && key.includes(`/${one.resource.split('.')[0]}/`);
    if (needed && !kept.some(isReadable)) return key;
  }
  return undefined;
}

function unsafe(why: string, evidence: Failure['findings'][number]['evidence'] = []): Failure {
  return refused('change-unsafe', `--${FLAG} cannot change like this: ${why}`, {
    evidence,
    remedies: [
      advice('Keep the flag and its volume, and have a new file list the old keys too.'),
      advice(
        'To drop a key, first put another key or `identity` before it on every control plane, and write each object again (kubectl get secrets -A -o json | kubectl replace -f -).',
      ),
    ],
  });
}

/** Refuses an API server that would lack a key which stored objects need. */
export async function guardEncryption(workplace: Workplace, before: Pod, after: Pod): Promise<void> {
  const [oldFile, newFile] = [fileOf(before), fileOf(after)];
  if (oldFile === newFile || oldFile === null) return;
  const [had, kept = []] = [await keysAt(workplace.host, oldFile), await keysAt(workplace.host, newFile)];
  // Without the old file, any object may need a key that it held.
  const lost = had?.filter((key) => !isAmong(key, kept)) ?? [
    { resource: '*.*', prefix: 'k8s:enc:', encryptsWrites: false },
  ];
  const inUse = lost.find(({ encryptsWrites }) => encryptsWrites);
  if (inUse) throw unsafe(`${inUse.resource} are being encrypted with a key that the API server would no longer have.`);
  if (lost.length === 0) return;

  const found = await attemptRead(() => findEncrypted(workplace, before, lost, kept).catch(rethrowExplained));
  if (found.status === 'unreadable') {
    throw unsafe(`etcd cannot be searched for objects that need the old keys. ${found.failure.message}`);
  }
  if (found.value) {
    throw unsafe('objects are encrypted with a key that the API server would no longer have.', [
      { source: 'etcd', lines: [found.value] },
    ]);
  }
}
