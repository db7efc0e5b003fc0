import { dirname, resolve } from 'node:path';
import type { Files } from '../host/files.ts';
import { dig, digString, isObject, type JsonObject } from '../model/json.ts';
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

/** A kubeconfig's current context, with the content of the files that it refers to. */
export interface StoredKubeconfig {
  /** The whole file. `user` is a part of it, so a change to one shows in the other. */
  document: JsonObject;
  user: JsonObject;
  clusterName?: string;
  server?: string;
  caPem?: string;
  certPem?: string;
  keyPem?: string;
  /** Where the certificate is, if it is not embedded. */
  certPath?: string;
}

function named(document: JsonObject, kind: 'context' | 'cluster' | 'user', name: unknown): JsonObject {
  const entries = document[`${kind}s`];
  const entry = Array.isArray(entries) ? entries.find((item) => dig(item, 'name') === name) : undefined;
  const body = dig(entry, kind);
  return isObject(body) ? body : {};
}

/** Undefined only if there is no file. For an invalid file, the fields that cannot be read are absent. */
export async function inspectKubeconfig(files: Files, path: string): Promise<StoredKubeconfig | undefined> {
  const text = await files.read(path);
  if (text === undefined) return undefined;
  const parsed = tryFromYaml(text);
  const document = isObject(parsed) ? parsed : {};
  const context = named(document, 'context', document['current-context']);
  const cluster = named(document, 'cluster', context['cluster']);
  const user = named(document, 'user', context['user']);

  const fileOf = (holder: JsonObject, field: string): string | undefined => {
    const file = digString(holder, `${field}-data`) ? undefined : digString(holder, field);
    return file ? resolve(dirname(path), file) : undefined;
  };
  const pemOf = async (holder: JsonObject, field: string): Promise<string | undefined> => {
    const [file, data] = [fileOf(holder, field), digString(holder, `${field}-data`)];
    if (file) return files.read(file);
    return data ? Buffer.from(data, 'base64').toString() : undefined;
  };
  return {
    document,
    user,
    clusterName: digString(context, 'cluster'),
    server: digString(cluster, 'server'),
    caPem: await pemOf(cluster, 'certificate-authority'),
    certPem: await pemOf(user, 'client-certificate'),
    keyPem: await pemOf(user, 'client-key'),
    certPath: fileOf(user, 'client-certificate'),
  };
}
