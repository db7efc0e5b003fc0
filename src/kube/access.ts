import { dirname, relative, resolve } from 'node:path';
import type { Files } from '../host/files.ts';
import { failed } from '../model/failure.ts';
import { dig, digString } from '../model/json.ts';
import { KUBERNETES_DIR } from '../model/paths.ts';
import { tryFromYaml } from '../model/yaml.ts';

const NODE_KUBECONFIG = /^(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)\.conf$/;

/** A server and the credentials for it. Certificates and keys are PEM. */
export interface Access {
  server: string;
  ca?: string;
  cert?: string;
  key?: string;
  token?: string;
  servername?: string;
  insecure?: boolean;
  /** Set if a credential file is missing. The server and its CA are still known, but no request may be sent. */
  whyNoCredential?: string;
}

/** The entry of that name, or else the only one: cluster-info and discovery files have no context. */
function entryOf(document: unknown, kind: 'context' | 'cluster' | 'user', name: string | undefined): unknown {
  const list = dig(document, `${kind}s`);
  const entries: unknown[] = Array.isArray(list) ? list : [];
  const named = entries.find((entry) => digString(entry, 'name') === name);
  return dig(named ?? (!name && entries.length === 1 ? entries[0] : undefined), kind);
}

/** Resolves a kubeconfig's current context. The files that it refers to are read, relative to `path`. */
export async function parseKubeconfig(files: Files, text: string, path: string): Promise<Access> {
  const document = tryFromYaml(text);
  const context = entryOf(document, 'context', digString(document, 'current-context'));
  const cluster = entryOf(document, 'cluster', digString(context, 'cluster'));
  const user = entryOf(document, 'user', digString(context, 'user'));
  const server = digString(cluster, 'server');
  if (!server || !URL.canParse(server)) throw failed('kubeconfig-unusable', `${path} has no valid server URL.`);

  const missing = new Map<string, string>();
  const named = async (section: unknown, key: string): Promise<string | undefined> => {
    const file = digString(section, key);
    if (!file) return undefined;
    const target = resolve(dirname(path), file);
    const content = await files.read(target);
    if (content?.trim()) return content;
    missing.set(
      key,
      `${path} names ${target} as its ${key}, and that file is ${content === undefined ? 'missing' : 'empty'}.`,
    );
    return undefined;
  };
  const pem = async (section: unknown, key: string): Promise<string | undefined> => {
    const data = digString(section, `${key}-data`);
    return data ? Buffer.from(data, 'base64').toString() : named(section, key);
  };
  const access: Access = {
    server,
    ca: await pem(cluster, 'certificate-authority'),
    cert: await pem(user, 'client-certificate'),
    key: await pem(user, 'client-key'),
    token: digString(user, 'token') ?? (await named(user, 'tokenFile'))?.trim(),
    servername: digString(cluster, 'tls-server-name'),
    insecure: dig(cluster, 'insecure-skip-tls-verify') === true,
  };
  // Without its CA, any certificate that a system CA signed would be accepted as the cluster's.
  const whyNoCa = missing.get('certificate-authority');
  if (whyNoCa) throw failed('kubeconfig-unusable', whyNoCa);
  if (!access.cert && !access.token && (dig(user, 'exec') ?? dig(user, 'auth-provider'))) {
    throw failed(
      'kubeconfig-unusable',
      `${path} gets its credential from an exec or auth-provider plugin, which nodeboot does not support.`,
    );
  }
  const [whyNoCredential] = missing.values();
  return whyNoCredential ? { ...access, whyNoCredential } : access;
}

export async function readKubeconfig(files: Files, path: string): Promise<Access> {
  const text = await files.read(path);
  if (text === undefined) throw failed('kubeconfig-unusable', `There is no kubeconfig at ${path}.`);
  const access = await parseKubeconfig(files, text, path);
  // A user's kubeconfig may be for a server with a public certificate. A node's never is.
  if (!access.ca && NODE_KUBECONFIG.test(relative(KUBERNETES_DIR, path))) {
    throw failed('kubeconfig-unusable', `${path} holds no CA certificate with which to verify the API server.`);
  }
  return access;
}
