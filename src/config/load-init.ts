import type { Host } from '../host/host.ts';
import type { AddOn } from '../model/add-on.ts';
import { joinHostPort, parseSubnets, scopeOf, splitHostPort } from '../model/addresses.ts';
import {
  podNetworkOf,
  type ClusterConfiguration,
  type ClusterSettings,
  type InitConfiguration,
  type Loaded,
} from '../model/config.ts';
import { isError } from '../model/finding.ts';
import { proxyVariables } from '../model/proxy.ts';
import { checkCluster } from './checks/cluster.ts';
import { checkMaintenance } from './checks/maintenance.ts';
import { checkClusterDns, checkRangesAgainst } from './checks/networking.ts';
import { checkNodeSpecific } from './checks/node-specific.ts';
import { checkHostName, checkInit, checkLoopback, refuseExampleTokens } from './checks/node.ts';
import { completeCluster } from './cluster-defaults.ts';
import { conform } from './conform.ts';
import { completeEndpoint, completeNode, completeToken } from './defaults.ts';
import type { Documents } from './documents.ts';
import { overrideCluster, overrideInit } from './flag-fields.ts';
import { withFlags, type FlagValues } from './flags.ts';
import { withImpliedSettings } from './implied.ts';
import { resolveVersion } from './kubernetes-version.ts';
import { readNodeboot, withVirtualEndpoint } from './nodeboot.ts';
import { openConfiguration } from './open.ts';
import { defaultConntrackLimit, defaultPodSubnet, readAddOn, type Bundled } from './pod-network.ts';
import { find } from './reader/tree.ts';
import { CLUSTER_WIDE_KINDS, type Kind } from './schema/kinds.ts';
import { withSecretFiles } from './secret-files.ts';

export const INIT_KINDS: Kind[] = ['InitConfiguration', ...CLUSTER_WIDE_KINDS];

async function readCluster(
  host: Host,
  documents: Documents,
  flags: FlagValues,
  { version: preferred, override = overrideCluster }: { version?: string; override?: typeof overrideCluster },
): Promise<ClusterConfiguration> {
  const document = withFlags(host, documents.open('ClusterConfiguration'), flags, override);
  const version = await resolveVersion(host, document, preferred);
  checkCluster(document, version);
  return completeCluster(document.contents(), version);
}

/** The port is stored with the endpoint, since a control plane that joins later may bind another. */
function withEndpointPort(cluster: ClusterConfiguration, bindPort: number): ClusterConfiguration {
  if (!cluster.controlPlaneEndpoint) return cluster;
  const { host, port = bindPort } = splitHostPort(cluster.controlPlaneEndpoint);
  return { ...cluster, controlPlaneEndpoint: joinHostPort(host, port) };
}

export interface LoadedInit extends Loaded, ClusterSettings {
  init: InitConfiguration;
  /** The documents that the file has, even empty. */
  kinds: Kind[];
  proxyEnvironment: Record<string, string>;
  /** Read only for `installsPodNetwork`. */
  addOn?: AddOn;
}

/** A command refuses only what it would act on, since it may be given the file from which kubeadm made the cluster. */
interface Purpose {
  /** It creates the bootstrap tokens, or prints them. */
  usesTokens?: boolean;
  /** It stores the cluster-wide documents for all nodes. */
  stores?: boolean;
  /** It sets up a new cluster, whose defaults then follow from the pod network. */
  installsPodNetwork?: boolean;
  /** It has no use for an add-on's manifests or their pod range, and the host may be unable to read them. */
  skipsManifests?: boolean;
  bundle?: Bundled;
}

/** The file of `flags.config`, then the other flags, then the defaults of this host. */
export async function loadInit(host: Host, typed: FlagValues, purpose?: Purpose): Promise<LoadedInit> {
  const flags = await withSecretFiles(host, typed);
  return readInitDocuments(host, await openConfiguration(host, flags['config'], INIT_KINDS), flags, purpose);
}

export async function readInitDocuments(
  host: Host,
  documents: Documents,
  flags: FlagValues,
  { usesTokens = false, stores = false, installsPodNetwork = false, skipsManifests = false, bundle }: Purpose = {},
): Promise<LoadedInit> {
  const kinds = INIT_KINDS.filter((kind) => documents.find(kind));
  const nodeboot = readNodeboot(host, documents, flags, bundle);
  // A manifest whose name was refused is not read.
  const podNetwork =
    installsPodNetwork && !documents.report.findings.some(isError) ? podNetworkOf({ nodeboot }) : undefined;
  const isFromBundle = find(documents.open('NodebootConfiguration').tree, 'podNetwork')?.where === '--bundle';
  const addOn = skipsManifests ? undefined : await readAddOn(host, podNetwork, bundle, isFromBundle);
  const cluster = await readCluster(host, documents, flags, {
    version: bundle?.kubernetesVersion,
    override(set) {
      overrideCluster(set);
      if (addOn ?? podNetwork === 'bridge') defaultPodSubnet(set.document, addOn);
    },
  });
  const document = withFlags(host, documents.open('InitConfiguration'), flags, overrideInit);
  const kubelet = documents.open('KubeletConfiguration');
  const proxy = documents.open('KubeProxyConfiguration');
  if (addOn ?? podNetwork === 'bridge') await defaultConntrackLimit(host, proxy);
  const given = document.contents();
  // The one node of a bridge network has to run the workloads too.
  if (podNetwork === 'bridge') given.nodeRegistration = { taints: [], ...given.nodeRegistration };

  // The API server's address must be of the family of the first service range.
  const family = parseSubnets(cluster.networking.serviceSubnet)[0]?.family;
  const localAPIEndpoint = await completeEndpoint(host, given.localAPIEndpoint, family);
  const address = localAPIEndpoint.advertiseAddress;
  checkInit(document, cluster.kubernetesVersion);
  if (usesTokens) refuseExampleTokens(document);
  checkHostName(host, document);
  checkLoopback(document, 'localAPIEndpoint', address);
  if (scopeOf(address) === 'global') checkRangesAgainst(documents.open('ClusterConfiguration'), address);
  for (const component of [kubelet, proxy]) conform(component, cluster.kubernetesVersion);
  // Without these, the file may be for a cluster that has another service range.
  if (kinds.includes('ClusterConfiguration') || flags['service-cidr'] || usesTokens) {
    checkClusterDns(documents.open('ClusterConfiguration'), kubelet, given.skipPhases);
  }
  checkNodeSpecific(documents, stores);
  checkMaintenance(documents);

  return withImpliedSettings({
    findings: documents.report.conclude(),
    origins: INIT_KINDS.flatMap((kind) => documents.open(kind).origins()),
    kinds,
    proxyEnvironment: proxyVariables(host.machine.environment),
    init: {
      ...(await completeNode(host, given, { controlPlane: true })),
      bootstrapTokens: (given.bootstrapTokens?.length ? given.bootstrapTokens : [{}]).map(completeToken),
      localAPIEndpoint,
      certificateKey: given.certificateKey,
    },
    cluster: cluster.controlPlaneEndpoint
      ? withEndpointPort(cluster, localAPIEndpoint.bindPort)
      : withVirtualEndpoint({ cluster, nodeboot }, localAPIEndpoint).cluster,
    kubelet: kubelet.passedThrough(),
    proxy: proxy.passedThrough(),
    nodeboot,
    addOn,
  });
}

/** For commands that need no node: only the kubelet's version is read from this host, unless `version` is the default. */
export async function loadCluster(
  host: Host,
  flags: FlagValues,
  version?: string,
): Promise<Loaded & Pick<ClusterSettings, 'cluster' | 'nodeboot'> & { criSocket?: string; imagePullSerial: boolean }> {
  const documents = await openConfiguration(host, flags['config'], INIT_KINDS);
  const cluster = await readCluster(host, documents, flags, { version });
  const nodeboot = readNodeboot(host, documents, flags);
  const init = withFlags(host, documents.open('InitConfiguration'), flags, overrideInit).contents();
  const { criSocket, imagePullSerial = false } = init.nodeRegistration ?? {};
  return { ...documents.open('ClusterConfiguration').loaded(), cluster, nodeboot, criSocket, imagePullSerial };
}
