// The configuration that each command gets on a host, made from the file.
import { basename } from 'node:path';
import { conform } from '../config/conform.ts';
import { Documents } from '../config/documents.ts';
import type { ClusterFile } from '../config/load-hosts.ts';
import { isUrl } from '../config/reader/source.ts';
import { CLUSTER_WIDE_KINDS, KIND_NAMES, withHeader, type Contents, type Kind } from '../config/schema/kinds.ts';
import type { InitDocument, JoinDocument } from '../config/schema/node.ts';
import type { JoinFields } from '../kube/join-command.ts';
import { sameMeaning } from '../model/json.ts';
import { toYaml } from '../model/yaml.ts';
import { CACHE_DIR } from './kubectl.ts';
import type { NodebootCall, RemoteHost } from './remote-host.ts';

export type Configuration = Partial<Contents>;

/** A control plane reads an add-on's manifest from here. The cluster stores the path. */
export function manifestOnHost(name: string): string {
  return isUrl(name) ? name : `${CACHE_DIR}/manifests/${basename(name)}`;
}

type PodNetwork = Contents['NodebootConfiguration']['podNetwork'];

/** The stored one stays if the file names none, or the same files: they may have been in another directory. */
function podNetworkToSend(given: PodNetwork, stored: PodNetwork): PodNetwork {
  if (typeof given !== 'object') return given ?? stored;
  const manifests = given.manifests.map(manifestOnHost);
  const isSame = typeof stored === 'object' && sameMeaning(stored.manifests.map(manifestOnHost), manifests);
  return isSame ? stored : { manifests };
}

/** Without a version, which only an upgrade changes. A ClusterConfiguration with nothing else replaces no setting. */
export function clusterDocuments({ documents }: ClusterFile, storedPodNetwork?: PodNetwork): Configuration {
  const given = CLUSTER_WIDE_KINDS.flatMap((kind) =>
    documents[kind] ? [[kind, structuredClone(documents[kind])]] : [],
  );
  const copy = Object.fromEntries(given) as Configuration;
  const { ClusterConfiguration: cluster = {}, NodebootConfiguration: nodeboot } = copy;
  delete cluster.kubernetesVersion;
  if (Object.keys(cluster).length === 0) delete copy.ClusterConfiguration;
  if (nodeboot) nodeboot.podNetwork = podNetworkToSend(nodeboot.podNetwork, storedPodNetwork);
  return copy;
}

export function atVersion(configuration: Configuration, kubernetesVersion: string): Configuration {
  return { ...configuration, ClusterConfiguration: { ...configuration.ClusterConfiguration, kubernetesVersion } };
}

type Shared = Pick<InitDocument, 'nodeRegistration' | 'patches' | 'timeouts'>;

function sharedFields({ documents }: ClusterFile, { isControlPlane }: RemoteHost): Shared | undefined {
  const document = isControlPlane ? documents.InitConfiguration : documents.JoinConfiguration;
  return (
    document && { nodeRegistration: document.nodeRegistration, patches: document.patches, timeouts: document.timeouts }
  );
}

function ownFields(file: ClusterFile, host: RemoteHost): Shared {
  const shared = sharedFields(file, host);
  const { name, taints = shared?.nodeRegistration?.taints } = host.entry;
  return { ...shared, nodeRegistration: { ...shared?.nodeRegistration, name, taints } };
}

/** Also describes a host that is to join, for `nodeboot preflight`. */
export function initDocument(file: ClusterFile, host: RemoteHost): InitDocument {
  return { ...(host.isControlPlane && file.documents.InitConfiguration), ...ownFields(file, host) };
}

export function joinDocument(file: ClusterFile, host: RemoteHost, fields: JoinFields): JoinDocument {
  const { endpoint: apiServerEndpoint, token, caCertHashes, certificateKey } = fields;
  const { InitConfiguration: init, JoinConfiguration: join } = file.documents;
  return {
    ...(host.isControlPlane ? { controlPlane: { localAPIEndpoint: init?.localAPIEndpoint, certificateKey } } : join),
    ...ownFields(file, host),
    discovery: { bootstrapToken: { apiServerEndpoint, token, caCertHashes } },
  };
}

/** None if the file has no document for the host's role, so that the node keeps its own settings. */
export function nodeDocuments(file: ClusterFile, host: RemoteHost): Configuration {
  const shared = sharedFields(file, host);
  if (!shared) return {};
  if (!host.isControlPlane) return { JoinConfiguration: shared };
  return { InitConfiguration: { ...shared, localAPIEndpoint: file.documents.InitConfiguration?.localAPIEndpoint } };
}

/** A finding about a line of what was sent names the line of the user's file instead. */
function translator({ origins }: ClusterFile, text: string): (line: string) => string {
  const placeInFile = (sent: string): string => {
    const documents = new Documents({ name: 'standard input', text }).all(KIND_NAMES);
    documents.forEach((document) => conform(document));
    const origin = documents.flatMap((document) => document.origins()).find(({ where }) => where === sent);
    const sameField = origins.filter(({ field }) => field === origin?.field);
    const place = (sameField.find(({ kind }) => kind === origin?.kind) ?? sameField[0])?.where ?? 'the configuration';
    return JSON.stringify(place).slice(1, -1);
  };
  return (line) => line.replaceAll(/standard input, line \d+/g, placeInFile);
}

/** The flag and the input with which a command gets these documents. */
export function sending(file: ClusterFile, configuration: Configuration): [flags: string[], call: NodebootCall] {
  const documents = Object.entries(configuration).flatMap(([kind, contents]) =>
    contents ? withHeader(kind as Kind, contents) : [],
  );
  if (documents.length === 0) return [[], {}];
  const input = documents.map(toYaml).join('---\n');
  return [['--config=-'], { input, translate: translator(file, input) }];
}
