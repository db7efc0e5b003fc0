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
import { versionInTag } from '../model/version.ts';
import type { InstalledNode } from './installed-node.ts';
import type { NodeJournal } from './journal.ts';
import { proxyOnDisk } from './proxy-on-disk.ts';
import { readStoredSettings } from './stored-settings.ts';

export interface CurrentSettings {
  settings: NodeSettings;
  /** The source of the cluster-wide settings. With `files` they are mostly defaults: generate nothing from them. */
  source: 'cluster' | 'journal' | 'files';
  /** Why the cluster could not be read. Absent if it responded, with or without a stored configuration. */
  unreadable?: Failure;
  /** The cluster's version, which may be newer than this node's. */
  storedVersion?: string;
}

/** The flags that `kubeletFlags` generates, as opposed to the user's extra arguments. */
const DERIVED_FLAGS = ['container-runtime-endpoint', 'hostname-override', 'pod-infra-container-image'];

export function withoutDerivedFlags(kubeletArguments: Argument[]): Argument[] {
  return kubeletArguments.filter(({ name }) => !DERIVED_FLAGS.includes(name));
}

/** Long enough to survive a dropped connection, and short enough not to delay fixing an API server that is down. */
export const RETRY_MS = 3000;

/**
 * A client with this node's most privileged kubeconfig. A control plane uses its own API server. Requests are not
 * retried by default, so a caller that decides on a change passes `RETRY_MS`.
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

async function settingsFromFiles({ host }: Context, node: InstalledNode): Promise<NodeSettings> {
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

/** The node's images give its version, since the shared one differs during an upgrade or after one by kubeadm. */
function ownVersion(node: InstalledNode | undefined, shared: string): string {
  return versionInTag(node?.kubernetesVersion ?? shared, shared);
}

/** A node's current settings, whether nodeboot or kubeadm set it up or upgraded it. */
export async function currentSettings(
  context: Context,
  node: InstalledNode | undefined,
  journal: NodeJournal,
  kubeconfig?: string,
  timeoutMs = RETRY_MS,
): Promise<CurrentSettings> {
  const recorded = journal.data.settings;
  const own = recorded ?? (node && (await settingsFromFiles(context, node)));
  if (!own) throw new Error('this host is not a node, so it has no settings');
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
    nodeboot: shared.nodeboot,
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
