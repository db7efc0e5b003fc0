import type { Pod } from 'kubernetes-types/core/v1';
import type { EndpointSlice } from 'kubernetes-types/discovery/v1';
import type { Context } from '../host/context.ts';
import type { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import type { TlsOptions } from '../host/network.ts';
import { poll } from '../host/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { connect } from '../kube/connect.ts';
import { podArguments, readManifest } from '../kube/manifest.ts';
import { SYSTEM_PODS } from '../kube/resources.ts';
import { joinHostPort } from '../model/addresses.ts';
import { argumentValue } from '../model/arguments.ts';
import type { ExternalEtcd } from '../model/config.ts';
import { failed, Failure } from '../model/failure.ts';
import { DEFAULT_CERTIFICATES_DIR, kubeconfigPath } from '../model/paths.ts';
import { EtcdClient, type EtcdAccess } from './client.ts';
import { rethrowExplained, retryingEtcd } from './errors.ts';
import { memberHealth, type MemberHealth } from './health.ts';
import { readLocalMember } from './local.ts';
import { votersOf } from './member.ts';

const CLIENT_PORT = 2379;
const CLIENT_URLS_ANNOTATION = 'kubeadm.kubernetes.io/etcd.advertise-client-urls';

async function readTls(files: Files, { caFile, certFile, keyFile }: Partial<ExternalEtcd>): Promise<TlsOptions> {
  const read = async (path: string | undefined): Promise<string | undefined> => {
    const text = path ? await files.read(path) : undefined;
    if (path && text === undefined)
      throw failed('etcd-not-found', `Connecting to etcd needs ${path}, which is missing.`);
    return text;
  };
  return { ca: await read(caFile), cert: await read(certFile), key: await read(keyFile) };
}

/** A guess, since a peer URL does not include the client port. */
export function clientUrlOfPeer(peerUrl: string): string[] {
  return URL.canParse(peerUrl) ? [`https://${new URL(peerUrl).hostname}:${CLIENT_PORT}`] : [];
}

/** Stacked etcd, at the addresses in this node's manifest. Before a join there are none. */
export async function stackedEtcd(files: Files, certificatesDir: string): Promise<EtcdAccess> {
  const local = await readLocalMember(files);
  const peers = local?.initialCluster.flatMap(({ peerUrl }) => clientUrlOfPeer(peerUrl)) ?? [];
  const client = `${certificatesDir}/etcd/healthcheck-client`;
  const paths = { caFile: `${certificatesDir}/etcd/ca.crt`, certFile: `${client}.crt`, keyFile: `${client}.key` };
  return { endpoints: local?.clientUrl ? [local.clientUrl, ...peers] : peers, tls: await readTls(files, paths) };
}

/** The etcd that this control plane uses, stacked or external, according to its files. */
export async function etcdOfThisNode(files: Files): Promise<EtcdAccess> {
  const own = argumentValue(podArguments(await readManifest(files, 'etcd')), 'trusted-ca-file');
  const apiServer = podArguments(await readManifest(files, 'kube-apiserver'));
  const [servers, caFile, certFile, keyFile] = ['servers', 'cafile', 'certfile', 'keyfile'].map((name) =>
    argumentValue(apiServer, `etcd-${name}`),
  );
  const [, certificatesDir] = /^(.+)\/etcd\/ca\.crt$/.exec(own ?? '') ?? [];
  if (certificatesDir) return stackedEtcd(files, certificatesDir);
  if (servers) return { endpoints: servers.split(','), tls: await readTls(files, { caFile, certFile, keyFile }) };
  // A join that is blocked by an unhealthy member has the certificates, but no manifest yet.
  if (await files.exists(`${DEFAULT_CERTIFICATES_DIR}/etcd/ca.crt`))
    return stackedEtcd(files, DEFAULT_CERTIFICATES_DIR);
  throw failed('etcd-not-found', 'This node is not a control plane, so it has no access to etcd.');
}

export async function nodeEtcdClient(host: Host): Promise<EtcdClient> {
  return new EtcdClient(host, await etcdOfThisNode(host.files));
}

/** Mirror pods can take a while to appear, so the API servers' addresses are included too. */
export async function etcdEndpoints(api: KubeClient): Promise<string[]> {
  const slices = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', namespace: 'default' };
  const [pods, apiServers] = await Promise.all([
    api.list<Pod>(SYSTEM_PODS, { labelSelector: 'component=etcd,tier=control-plane' }),
    api.get<EndpointSlice>({ ...slices, name: 'kubernetes' }),
  ]);
  const addresses = apiServers?.endpoints?.flatMap((endpoint) => endpoint.addresses) ?? [];
  return [
    ...pods.flatMap(({ metadata }) => metadata?.annotations?.[CLIENT_URLS_ANNOTATION]?.split(',') ?? []),
    ...addresses.map((address) => `https://${joinHostPort(address, CLIENT_PORT)}`),
  ];
}

/**
 * A client for all voting members. Any one member knows the others; if none of the given endpoints answers, the
 * API is asked for more. A `timeoutMs` of 0 is one attempt.
 */
export async function reachEtcd(
  context: Context,
  access: EtcdAccess,
  { timeoutMs = 0, kubeconfig = kubeconfigPath('admin') } = {},
): Promise<EtcdClient> {
  let etcd = new EtcdClient(context.host, access);
  const askMembers = async (endpoints: string[]): Promise<true> => {
    const voters = votersOf(await etcd.at(...endpoints).members({ stale: true }));
    etcd = etcd.at(...voters.flatMap(({ clientUrls }) => clientUrls), ...access.endpoints);
    return true;
  };
  const askApi = async (): Promise<true> => {
    const api = await connect(context, kubeconfig, { timeoutMs: 0 });
    return askMembers(await etcdEndpoints(api));
  };
  const until = retryingEtcd(async () => {
    try {
      if (access.endpoints.length === 0) return await askApi();
      // If the API fails too, etcd is the likely cause, so etcd's error is the one to report.
      return await askMembers(access.endpoints).catch((error: unknown) => askApi().catch(() => Promise.reject(error)));
    } catch (error) {
      if (!(error instanceof Failure) || error.findings[0]?.id === 'kubeconfig-unusable') throw error;
      return { reason: error.findings[0] };
    }
  });
  await poll(context, { what: 'etcd', timeoutMs, intervalMs: 250, until });
  return etcd;
}

/** The members and their health, as seen from this control plane. */
export async function localMemberHealth(context: Context): Promise<{ etcd: EtcdClient; members: MemberHealth[] }> {
  const etcd = await reachEtcd(context, await etcdOfThisNode(context.host.files));
  return { etcd, members: await memberHealth(etcd).catch(rethrowExplained) };
}
