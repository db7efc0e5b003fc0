// The one table of a control plane's certificates and kubeconfigs, under kubeadm's names.
import { join } from 'node:path';
import { addressAt, clusterApiUrl, localApiUrl, splitHostPort } from '../model/addresses.ts';
import type { ClusterConfiguration, ControlPlaneSettings } from '../model/config.ts';
import type { KubeconfigName } from '../model/paths.ts';
import { canonicalName, type Identity } from './certificate.ts';

export const CERTIFICATE_MODE = 0o644;
export const SECRET_MODE = 0o600;

export type AuthorityName = 'ca' | 'front-proxy-ca' | 'etcd-ca';

/** The first component to need a key. Keys are generated in this order, since each takes a while. */
const START_ORDER = ['kubelet', 'etcd', 'kube-apiserver', 'later'] as const;

interface Entry {
  /** A noun phrase. */
  purpose: string;
  neededBy: (typeof START_ORDER)[number];
}

interface KeyPairEntry extends Entry {
  /** Its phase under `certs`, and its name in `certs` commands. */
  name: string;
  /** Below the certificates directory, without `.crt` and `.key`. */
  file: string;
}

export interface AuthorityEntry extends KeyPairEntry {
  name: AuthorityName;
  commonName: string;
}

export interface LeafEntry extends KeyPairEntry {
  authority: AuthorityName;
  identity(settings: ControlPlaneSettings): Identity;
}

/** All of them are signed by `ca`. */
export interface KubeconfigEntry extends Entry {
  /** Its phase under `kubeconfig`. `certs` commands add `.conf`. */
  name: KubeconfigName;
  identity(settings: ControlPlaneSettings): Identity;
  server(settings: ControlPlaneSettings): string;
}

export const KUBELET_CLIENT_LEAF = 'apiserver-kubelet-client';
export const KUBELET_CLIENT_USER = 'kube-apiserver-kubelet-client';
export const ADMINS_GROUP = 'kubeadm:cluster-admins';

export function clientIdentity(commonName: string, ...organizations: string[]): Identity {
  return { commonName, organizations, altNames: [], usages: ['client'] };
}

export function kubeletIdentity(nodeName: string): Identity {
  return clientIdentity(`system:node:${nodeName}`, 'system:nodes');
}

function distinct(names: string[]): string[] {
  return [...new Set(names.map(canonicalName))];
}

function apiServerIdentity({ cluster, node, localAPIEndpoint }: ControlPlaneSettings): Identity {
  const altNames = distinct([
    node.name,
    'kubernetes',
    'kubernetes.default',
    'kubernetes.default.svc',
    `kubernetes.default.svc.${cluster.networking.dnsDomain}`,
    addressAt(cluster.networking.serviceSubnet, 1),
    localAPIEndpoint.advertiseAddress,
    ...(cluster.controlPlaneEndpoint ? [splitHostPort(cluster.controlPlaneEndpoint).host] : []),
    ...(cluster.apiServer.certSANs ?? []),
  ]);
  return { commonName: 'kube-apiserver', organizations: [], altNames, usages: ['server'] };
}

/** etcd is a client with these too: of its peers, and of itself for its JSON gateway. */
function etcdIdentity({ node, localAPIEndpoint }: ControlPlaneSettings, extraNames: string[] = []): Identity {
  const own = [node.name, 'localhost', localAPIEndpoint.advertiseAddress, '127.0.0.1', '::1'];
  const altNames = distinct([...own, ...extraNames]);
  return { commonName: node.name, organizations: [], altNames, usages: ['server', 'client'] };
}

/** The local API server in every release, so that the kubelet does not have to wait for a load balancer. */
function kubeletApiUrl(settings: ControlPlaneSettings): string {
  const optedOut = settings.cluster.featureGates?.['ControlPlaneKubeletLocalMode'] === false;
  return optedOut ? clusterApiUrl(settings) : localApiUrl(settings);
}

export const AUTHORITIES: Record<AuthorityName, AuthorityEntry> = {
  ca: { name: 'ca', neededBy: 'kubelet', file: 'ca', commonName: 'kubernetes', purpose: "the cluster's CA" },
  'front-proxy-ca': {
    name: 'front-proxy-ca',
    neededBy: 'kube-apiserver',
    file: 'front-proxy-ca',
    commonName: 'front-proxy-ca',
    purpose: "the front proxy's CA",
  },
  'etcd-ca': { name: 'etcd-ca', neededBy: 'etcd', file: 'etcd/ca', commonName: 'etcd-ca', purpose: "etcd's CA" },
};

export const LEAVES: readonly LeafEntry[] = [
  {
    name: 'apiserver',
    neededBy: 'kube-apiserver',
    file: 'apiserver',
    authority: 'ca',
    purpose: "the API server's serving certificate",
    identity: apiServerIdentity,
  },
  {
    name: KUBELET_CLIENT_LEAF,
    neededBy: 'kube-apiserver',
    file: 'apiserver-kubelet-client',
    authority: 'ca',
    purpose: "the API server's certificate for reaching kubelets",
    identity: () => clientIdentity(KUBELET_CLIENT_USER),
  },
  {
    name: 'front-proxy-client',
    neededBy: 'kube-apiserver',
    file: 'front-proxy-client',
    authority: 'front-proxy-ca',
    purpose: "the API server's certificate for reaching extension servers",
    identity: () => clientIdentity('front-proxy-client'),
  },
  {
    name: 'etcd-server',
    neededBy: 'etcd',
    file: 'etcd/server',
    authority: 'etcd-ca',
    purpose: "etcd's serving certificate",
    identity: (settings) => etcdIdentity(settings, settings.cluster.etcd.local?.serverCertSANs),
  },
  {
    name: 'etcd-peer',
    neededBy: 'etcd',
    file: 'etcd/peer',
    authority: 'etcd-ca',
    purpose: "etcd's certificate for its peers",
    identity: (settings) => etcdIdentity(settings, settings.cluster.etcd.local?.peerCertSANs),
  },
  {
    name: 'etcd-healthcheck-client',
    neededBy: 'later',
    file: 'etcd/healthcheck-client',
    authority: 'etcd-ca',
    purpose: "the certificate for checking etcd's health",
    identity: () => clientIdentity('kube-etcd-healthcheck-client'),
  },
  {
    name: 'apiserver-etcd-client',
    neededBy: 'kube-apiserver',
    file: 'apiserver-etcd-client',
    authority: 'etcd-ca',
    purpose: "the API server's certificate for reaching etcd",
    identity: () => clientIdentity('kube-apiserver-etcd-client'),
  },
];

export const KUBECONFIGS: readonly KubeconfigEntry[] = [
  {
    name: 'admin',
    neededBy: 'later',
    purpose: "the administrator's kubeconfig",
    identity: () => clientIdentity('kubernetes-admin', ADMINS_GROUP),
    server: clusterApiUrl,
  },
  {
    name: 'super-admin',
    neededBy: 'later',
    purpose: 'the kubeconfig that bypasses RBAC',
    identity: () => clientIdentity('kubernetes-super-admin', 'system:masters'),
    server: clusterApiUrl,
  },
  {
    name: 'kubelet',
    neededBy: 'kubelet',
    purpose: "the kubelet's kubeconfig",
    identity: ({ node }) => kubeletIdentity(node.name),
    server: kubeletApiUrl,
  },
  {
    name: 'controller-manager',
    neededBy: 'later',
    purpose: "the controller manager's kubeconfig",
    identity: () => clientIdentity('system:kube-controller-manager'),
    server: localApiUrl,
  },
  {
    name: 'scheduler',
    neededBy: 'later',
    purpose: "the scheduler's kubeconfig",
    identity: () => clientIdentity('system:kube-scheduler'),
    server: localApiUrl,
  },
];

export const SERVICE_ACCOUNT_KEY = { name: 'sa', neededBy: 'kube-apiserver' } as const;

/** The names of these entries' keys, the most urgent first. */
export function inStartOrder(entries: { name: string; neededBy: Entry['neededBy'] }[]): string[] {
  const sorted = START_ORDER.flatMap((component) => entries.filter(({ neededBy }) => neededBy === component));
  return sorted.map(({ name }) => name);
}

export function leavesOf(authority: AuthorityName): LeafEntry[] {
  return LEAVES.filter((leaf) => leaf.authority === authority);
}

/** With external etcd, nodeboot manages neither its CA nor the certificates that it signs. */
export function usesAuthority(cluster: Pick<ClusterConfiguration, 'etcd'>, authority: AuthorityName): boolean {
  return authority !== 'etcd-ca' || cluster.etcd.external === undefined;
}

export function pairPaths(certificatesDir: string, { file }: { file: string }): { certPath: string; keyPath: string } {
  return { certPath: join(certificatesDir, `${file}.crt`), keyPath: join(certificatesDir, `${file}.key`) };
}
