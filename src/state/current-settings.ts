import { completeCluster } from '../config/cluster-defaults.ts';
import { DEFAULT_TIMEOUTS, defaultNodeRegistration } from '../config/defaults.ts';
import { installedKubeletVersion } from '../config/kubelet-version.ts';
import type { Context } from '../host/context.ts';
import { KubeClient } from '../kube/client.ts';
import { connect } from '../kube/connect.ts';
import type { Argument, NodeSettings } from '../model/config.ts';
import type { Failure } from '../model/failure.ts';
import { kubeconfigPath } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { NEWEST_TESTED } from '../model/releases.ts';
import { isReleaseTag } from '../model/version.ts';
import type { InstalledNode } from './installed-node.ts';
import type { NodeJournal } from './journal.ts';
import { proxyOnDisk } from './proxy-on-disk.ts';
import { readStoredSettings } from './stored-settings.ts';

export interface CurrentSettings {
  settings: NodeSettings;
  /** Where the cluster's part came from. `files` is only a sketch, too poor to make files from. */
  source: 'cluster' | 'journal' | 'files';
  /** Why the cluster could not be asked. Absent where it answered, with or without a stored configuration. */
  unreadable?: Failure;
  /** The cluster's, which this node may be behind. */
  storedVersion?: string;
}

/** The flags that `kubeletFlags` works out by itself, and that are therefore not the user's extra ones. */
const DERIVED_FLAGS = ['container-runtime-endpoint', 'hostname-override', 'pod-infra-container-image'];

export function withoutDerivedFlags(kubeletArguments: Argument[]): Argument[] {
  return kubeletArguments.filter(({ name }) => !DERIVED_FLAGS.includes(name));
}

/** Long enough to outlast a dropped connection, and short enough for repairing an API that is down. */
export const RETRY_MS = 3000;

/**
 * A client with the most rights that this node has. A control plane asks itself. Each call is tried once, unless
 * `timeoutMs` says otherwise; whatever decides on a change gives `RETRY_MS`.
 */
export async function ownClient(
  context: Context,
  node: InstalledNode,
  kubeconfig?: string,
  timeoutMs = 0,
): Promise<KubeClient> {
  const options = { timeoutMs, mustAnswer: true };
  if (kubeconfig) return connect(context, kubeconfig, options);
  const isAdmin = await context.host.files.exists(kubeconfigPath('admin'));
  return connect(context, kubeconfigPath(isAdmin ? 'admin' : 'kubelet'), { ...options, local: node.localAPIEndpoint });
}

async function sketchFromFiles({ host }: Context, node: InstalledNode): Promise<NodeSettings> {
  const { name, criSocket, certificatesDir, etcdDataDir, localAPIEndpoint } = node;
  const version = node.kubernetesVersion ?? (await installedKubeletVersion(host)) ?? NEWEST_TESTED;
  const kubeletExtraArgs = withoutDerivedFlags(node.kubeletArguments);
  const controlPlane = node.role === 'control-plane';
  return {
    cluster: completeCluster({ certificatesDir, etcd: { local: { dataDir: etcdDataDir } } }, version),
    kubelet: node.kubeletConfig,
    proxy: {},
    node: await defaultNodeRegistration(host, { controlPlane }, { name, criSocket, kubeletExtraArgs }),
    localAPIEndpoint,
    timeouts: DEFAULT_TIMEOUTS,
  };
}

/** During an upgrade, or after one that the journal has not seen, this node's own images tell its version. */
function ownVersion(node: InstalledNode | undefined, shared: string): string {
  const version = node?.kubernetesVersion ?? shared;
  // Where the cluster's version has no suffix, one in a tag marks an image that the operator put in.
  return isReleaseTag(shared) ? version.replace(/[-+].*/, '') : version;
}

/** A node's settings as they are now, whoever made it and whoever has upgraded it since. */
export async function currentSettings(
  context: Context,
  node: InstalledNode | undefined,
  journal: NodeJournal,
  kubeconfig?: string,
  timeoutMs = RETRY_MS,
): Promise<CurrentSettings> {
  const recorded = journal.data.settings;
  const own = recorded ?? (node && (await sketchFromFiles(context, node)));
  if (!own) throw new Error('a host that is no node has no settings');
  const read = await attemptRead(
    async () => node && readStoredSettings(await ownClient(context, node, kubeconfig, timeoutMs)),
  );
  const stored = read.value;
  const shared = stored ?? own;
  const kubernetesVersion = ownVersion(node, shared.cluster.kubernetesVersion);
  const settings = {
    ...own,
    cluster: { ...shared.cluster, kubernetesVersion },
    kubelet: shared.kubelet,
    localAPIEndpoint: node?.localAPIEndpoint ?? own.localAPIEndpoint,
    proxyEnvironment: own.proxyEnvironment ?? (await proxyOnDisk(context.host.files, node, shared.cluster)),
  };
  return {
    settings,
    source: stored ? 'cluster' : recorded ? 'journal' : 'files',
    storedVersion: stored?.cluster.kubernetesVersion,
    unreadable: read.status === 'unreadable' ? read.failure : undefined,
  };
}
