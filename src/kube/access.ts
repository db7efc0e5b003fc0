import { resolve } from 'node:path';
import type { Files } from '../host/files.ts';
import type { TlsOptions } from '../host/network.ts';
import { failed, Failure } from '../model/failure.ts';
import { digString, type JsonObject } from '../model/json.ts';
import { KUBECONFIG_NAMES, kubeconfigPath } from '../model/paths.ts';
import { parseKubeconfig, readDataOrFile } from '../pki/kubeconfig.ts';

/** A server and the credentials for it. */
export interface Access extends TlsOptions {
  server: string;
  token?: string;
  /** Set if a credential file is missing. The server and its CA are still known, but no request may be sent. */
  whyNoCredential?: string;
}

function unusable(cause: string): Failure {
  return failed('kubeconfig-unusable', cause);
}

/** A kubeconfig's current context. The files that it refers to are read, relative to `path`. */
export async function accessFrom(files: Files, text: string, path: string): Promise<Access> {
  // cluster-info and discovery files have no context.
  const { server, cluster, user } = parseKubeconfig(text, { contextOptional: true });
  if (!server || !URL.canParse(server)) throw unusable(`${path} has no valid server URL.`);

  const missing: string[] = [];
  const read = async (section: JsonObject, key: string): Promise<string | undefined> => {
    const { content, file } = await readDataOrFile(files, path, section, key);
    if (!file || content?.trim()) return content;
    const state = content === undefined ? 'missing' : 'empty';
    missing.push(`${path} names ${file} as its ${key}, and that file is ${state}.`);
    return undefined;
  };
  const ca = await read(cluster, 'certificate-authority');
  // Without its CA, any certificate that a system CA signed would be accepted as the cluster's.
  if (missing[0]) throw unusable(missing[0]);
  const [cert, key] = [await read(user, 'client-certificate'), await read(user, 'client-key')];
  const token = digString(user, 'token') ?? (await read(user, 'tokenFile'))?.trim();
  if (!cert && !token && (user['exec'] ?? user['auth-provider'])) {
    throw unusable(
      `${path} gets its credential from an exec or auth-provider plugin, which nodeboot does not support.`,
    );
  }
  const servername = digString(cluster, 'tls-server-name');
  const insecure = cluster['insecure-skip-tls-verify'] === true;
  return { server, ca, cert, key, token, servername, insecure, whyNoCredential: missing[0] };
}

export async function readKubeconfig(files: Files, path: string): Promise<Access> {
  const text = await files.read(path);
  if (text === undefined) throw unusable(`There is no kubeconfig at ${path}.`);
  const access = await accessFrom(files, text, path);
  // A user's kubeconfig may be for a server with a public certificate. A node's never is.
  if (!access.ca && KUBECONFIG_NAMES.some((name) => kubeconfigPath(name) === resolve(path))) {
    throw unusable(`${path} holds no CA certificate with which to verify the API server.`);
  }
  return access;
}
