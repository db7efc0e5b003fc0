import { dirname, resolve } from 'node:path';
import type { Files } from '../host/files.ts';
import { dig, digList, digString, isObject, type JsonObject } from '../model/json.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
import { SECRET_MODE } from './inventory.ts';

export interface KubeconfigContent {
  server: string;
  caPem?: string;
  clusterName: string;
  userName: string;
  /** A kubeconfig's user fields: `token`, `client-certificate`, or the result of `embedded`. */
  user: JsonObject;
}

function base64(text: string | undefined): string | undefined {
  return text === undefined ? undefined : Buffer.from(text).toString('base64');
}

/** A user whose certificate and key are embedded in the file. */
export function embedded(certPem: string | undefined, keyPem: string): JsonObject {
  return { 'client-certificate-data': base64(certPem), 'client-key-data': base64(keyPem) };
}

export function kubeconfigDocument({ server, caPem, clusterName, userName, user }: KubeconfigContent): JsonObject {
  const context = `${userName}@${clusterName}`;
  return {
    apiVersion: 'v1',
    clusters: [{ cluster: { 'certificate-authority-data': base64(caPem), server }, name: clusterName }],
    contexts: [{ context: { cluster: clusterName, user: userName }, name: context }],
    'current-context': context,
    kind: 'Config',
    users: [{ name: userName, user }],
  };
}

export function writeKubeconfig(files: Files, path: string, content: KubeconfigContent): Promise<boolean> {
  return files.ensure(path, toYaml(kubeconfigDocument(content)), SECRET_MODE);
}

/** A kubeconfig's current context. `cluster` and `user` are parts of `document`, so editing them edits it. */
interface ParsedKubeconfig {
  document: JsonObject;
  cluster: JsonObject;
  user: JsonObject;
  clusterName?: string;
  server?: string;
}

/** What cannot be read is left empty. With `contextOptional`, a list's only entry needs no context that names it. */
export function parseKubeconfig(text: string, { contextOptional = false } = {}): ParsedKubeconfig {
  const parsed = tryFromYaml(text);
  const document = isObject(parsed) ? parsed : {};
  const section = (kind: 'context' | 'cluster' | 'user', name: unknown): JsonObject => {
    const entries = digList(document, `${kind}s`);
    const isOnlyEntry = contextOptional && !name && entries.length === 1;
    const body = dig(isOnlyEntry ? entries[0] : entries.find((entry) => dig(entry, 'name') === name), kind);
    return isObject(body) ? body : {};
  };
  const context = section('context', document['current-context']);
  const [cluster, user] = [section('cluster', context['cluster']), section('user', context['user'])];
  return { document, cluster, user, clusterName: digString(context, 'cluster'), server: digString(cluster, 'server') };
}

/** Decodes `KEY-data`, or else reads the file that `KEY` names, relative to the kubeconfig at `path`. */
export async function readDataOrFile(
  files: Files,
  path: string,
  section: JsonObject,
  key: string,
): Promise<{ content?: string; file?: string }> {
  const [data, name] = [digString(section, `${key}-data`), digString(section, key)];
  if (data) return { content: Buffer.from(data, 'base64').toString() };
  if (!name) return {};
  const file = resolve(dirname(path), name);
  return { content: await files.read(file), file };
}

export interface StoredKubeconfig extends ParsedKubeconfig {
  caPem?: string;
  certPem?: string;
  keyPem?: string;
  /** Where the certificate is, if it is not embedded. */
  certPath?: string;
}

/** Undefined only if there is no file. For an invalid file, the fields that cannot be read are absent. */
export async function inspectKubeconfig(files: Files, path: string): Promise<StoredKubeconfig | undefined> {
  const text = (await files.stat(path))?.type === 'directory' ? undefined : await files.read(path);
  if (text === undefined) return undefined;
  const parsed = parseKubeconfig(text);
  const { content: caPem } = await readDataOrFile(files, path, parsed.cluster, 'certificate-authority');
  const { content: certPem, file: certPath } = await readDataOrFile(files, path, parsed.user, 'client-certificate');
  const { content: keyPem } = await readDataOrFile(files, path, parsed.user, 'client-key');
  return { ...parsed, caPem, certPem, keyPem, certPath };
}
