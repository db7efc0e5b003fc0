import type { ConfigMap } from 'kubernetes-types/core/v1';
import { digList, digString } from '../model/json.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
import type { KubeClient } from './client.ts';
import { sign } from './jws.ts';
import type { Reference } from './resources.ts';
import { splitToken, type StoredToken } from './tokens.ts';

/** What a cluster publishes to anonymous clients: its API URL, and its CA in PEM. */
export interface ClusterInfo {
  server: string;
  ca: string;
}

type Signer = Pick<StoredToken, 'token' | 'usages'>;

export const CLUSTER_INFO: Reference = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  namespace: 'kube-public',
  name: 'cluster-info',
};

export function signatureKey(token: string): string {
  return `jws-kubeconfig-${splitToken(token).id}`;
}

export function renderClusterInfo({ server, ca }: ClusterInfo): string {
  const cluster = { 'certificate-authority-data': Buffer.from(ca).toString('base64'), server };
  return toYaml({
    apiVersion: 'v1',
    clusters: [{ cluster, name: '' }],
    contexts: null,
    'current-context': '',
    kind: 'Config',
    users: null,
  });
}

/** Not `accessFrom`, which would read the local files that this untrusted text refers to. */
export function parseClusterInfo(kubeconfig: string | undefined): ClusterInfo | undefined {
  const clusters = digList(tryFromYaml(kubeconfig), 'clusters');
  const server = digString(clusters[0], 'cluster', 'server');
  const ca = digString(clusters[0], 'cluster', 'certificate-authority-data');
  if (clusters.length !== 1 || !server?.startsWith('https://') || !URL.canParse(server) || !ca) return undefined;
  return { server, ca: Buffer.from(ca, 'base64').toString() };
}

function signedConfigMap(kubeconfig: string, tokens: Signer[]): ConfigMap {
  const signatures = tokens
    .filter(({ usages }) => usages.includes('signing'))
    .map(({ token }): [string, string] => [signatureKey(token), sign(kubeconfig, token)]);
  const { name, namespace } = CLUSTER_INFO;
  const data = { kubeconfig, ...Object.fromEntries(signatures) };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

async function readKubeconfigText(api: KubeClient): Promise<string | undefined> {
  return (await api.get<ConfigMap>(CLUSTER_INFO))?.data?.['kubeconfig'];
}

export async function readClusterInfo(api: KubeClient): Promise<ClusterInfo | undefined> {
  return parseClusterInfo(await readKubeconfigText(api));
}

/**
 * Publishes cluster-info signed, so that no join has to wait for the controller manager to sign it. The tokens have to
 * exist by now: its signer drops a signature that it has no token for.
 */
export async function publishClusterInfo(api: KubeClient, info: ClusterInfo, tokens: Signer[]): Promise<boolean> {
  const present = await readKubeconfigText(api);
  const stored = parseClusterInfo(present);
  // Other tokens have signed the existing text, so it is kept if it is equivalent.
  const isCurrent = present !== undefined && stored?.server === info.server && stored.ca.trim() === info.ca.trim();
  return api.ensure(signedConfigMap(isCurrent ? present : renderClusterInfo(info), tokens));
}

/** Adds signatures to the existing cluster-info, and returns its content. */
export async function signClusterInfo(api: KubeClient, tokens: Signer[]): Promise<ClusterInfo | undefined> {
  const present = await readKubeconfigText(api);
  if (present !== undefined) await api.ensure(signedConfigMap(present, tokens));
  return parseClusterInfo(present);
}
