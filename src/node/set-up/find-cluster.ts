import { explainTokenRefusal, groupsOf } from '../../diagnosis/cluster/bootstrap-access.ts';
import type { Context, Observer } from '../../host/context.ts';
import { readKubeconfig } from '../../kube/access.ts';
import { KubeClient } from '../../kube/client.ts';
import { discoverCluster } from '../../kube/discovery.ts';
import { podNetworkOf, type JoinConfiguration, type NodeSettings } from '../../model/config.ts';
import { milliseconds } from '../../model/duration.ts';
import { invalid, refused } from '../../model/failure.ts';
import { once } from '../../model/once.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { command } from '../../model/remedy.ts';
import { caOnDisk, type NodeState } from '../../state/node-state.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { refuseSecondNode } from '../pod-network/bridge.ts';
import { refuseOtherCa, type KnownCluster } from './membership.ts';

export interface FoundCluster extends KnownCluster {
  settings: NodeSettings;
  /** A client with the join's bootstrap credential. On a node that is already set up, discovery runs on first use. */
  bootstrap(this: void, observer: Observer): Promise<KubeClient>;
}

export function hasDiscovery({ discovery }: JoinConfiguration): boolean {
  return discovery.bootstrapToken !== undefined || discovery.file !== undefined;
}

/** The cluster that this host belongs to, according to its files and journal. */
export async function ownCluster({ host }: Context, { journal, node }: NodeState): Promise<KnownCluster | undefined> {
  const certificatesDir = journal.data.settings?.cluster.certificatesDir ?? node?.certificatesDir;
  if (certificatesDir === undefined) return undefined;
  // A damaged kubelet.conf is tolerated: join recreates it, and ca.crt and the journal have the same values.
  const { value: kubelet } = await attemptRead(() => readKubeconfig(host.files, kubeconfigPath('kubelet')));
  const ca = (await caOnDisk(host, certificatesDir)) ?? kubelet?.ca;
  const server = kubelet?.server ?? journal.data.run?.server;
  return ca && server ? { server, ca } : undefined;
}

async function connect(context: Context, join: JoinConfiguration, own?: KnownCluster): Promise<KubeClient> {
  if (!hasDiscovery(join))
    throw invalid('usage', "This needs the cluster's join command: its address and a token, or --discovery-file.");
  const access = await discoverCluster(context, join);
  if (own) refuseOtherCa(own.ca, access.ca ?? '');
  const groups = once(() => groupsOf(new KubeClient(context, access)));
  return new KubeClient(context, access, {
    timeoutMs: milliseconds(join.timeouts.kubernetesAPICall),
    explainAccess: async (finding) =>
      / is forbidden: User /.test(finding.cause) ? explainTokenRefusal(finding, await groups()) : finding,
  });
}

/** Runs discovery, which verifies the cluster's identity, and reads the cluster's stored configuration. */
export async function findCluster(
  context: Context,
  join: JoinConfiguration,
  requested: NodeSettings,
  own?: KnownCluster,
): Promise<FoundCluster> {
  const api = await connect(context, join, own);
  const stored = await readStoredSettings(api);
  if (!stored) {
    throw refused('cluster-config-missing', 'The cluster lacks the ConfigMap kubeadm-config or kubelet-config.', {
      remedies: [command('On a control plane:', ...'nodeboot init phase upload-config all --config FILE'.split(' '))],
    });
  }
  if (podNetworkOf(stored) === 'bridge' && !own) await refuseSecondNode(api);
  if (join.controlPlane && !stored.cluster.controlPlaneEndpoint) {
    const cause = 'The cluster has no controlPlaneEndpoint, which a second control plane needs.';
    const argv = ['nodeboot', 'reconfigure', '--config', 'FILE'];
    const remedies = [command('Set one in its configuration, and on its control plane run:', ...argv)];
    throw refused('control-plane-endpoint-missing', cause, { remedies });
  }
  const { server, ca = '' } = api.access;
  return { server, ca, settings: { ...requested, ...stored }, bootstrap: async () => api };
}

export function knownCluster(
  { host }: Context,
  join: JoinConfiguration,
  settings: NodeSettings,
  own: KnownCluster,
): FoundCluster {
  return { ...own, settings, bootstrap: once((observer) => connect({ ...observer, host }, join, own)) };
}
