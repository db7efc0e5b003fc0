// Finds the settings from which a node's files may have been generated.
import type { ConfigMap, Node } from 'kubernetes-types/core/v1';
import { DEFAULT_IMAGE_REPOSITORY } from '../../../templates/images.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef, systemRef } from '../../kube/resources.ts';
import type { Argument, NodeSettings, Origin } from '../../model/config.ts';
import { dig, sameMeaning } from '../../model/json.ts';
import { KUBELET_FLAGS_ENV } from '../../model/paths.ts';
import type { Generated } from '../../state/journal.ts';
import type { Session } from '../../state/session.ts';
import { readConfigHistory } from '../config-history.ts';
import { liveClient, type OpenNode } from '../open-node.ts';
import { argumentsIn } from './kubelet-files.ts';
import type { PlanContext, Target } from './target.ts';

/** The kubelet flags that came from the settings. The others were added to kubeadm-flags.env by hand. */
function declaredArguments({ journal }: OpenNode): Argument[] {
  const { settings, generated, run } = journal.data;
  const recorded = generated?.[KUBELET_FLAGS_ENV];
  const known = recorded ? argumentsIn(recorded) : (run?.requested.node.kubeletExtraArgs ?? []);
  return (settings?.node.kubeletExtraArgs ?? []).filter((one) => known.some((other) => sameMeaning(one, other)));
}

/** The node's settings without manual edits. */
export function declaredSettings(node: OpenNode): NodeSettings {
  const { settings } = node;
  return { ...settings, node: { ...settings.node, kubeletExtraArgs: declaredArguments(node) } };
}

/** The generated documents to back up. They always include the kubelet's flags, to distinguish manual edits later. */
export function recordToBackUp(node: OpenNode): Generated {
  const derived = node.installed.kubeletArguments.filter((one) => !node.settings.node.kubeletExtraArgs.includes(one));
  const args = [...derived, ...declaredArguments(node)].map(({ name, value }) => `--${name}=${value}`);
  return { [KUBELET_FLAGS_ENV]: { args }, ...node.journal.data.generated };
}

/** Whether the ConfigMap's data may have been modified after both its creation and `time`. */
async function mayHaveChanged(api: KubeClient, name: string, time: string): Promise<boolean> {
  const { creationTimestamp = '', managedFields } =
    (await api.get<ConfigMap>(systemRef('ConfigMap', name)))?.metadata ?? {};
  const writes = managedFields?.filter(({ fieldsV1 }) => dig(fieldsV1, 'f:data')) ?? [];
  return writes.length === 0 || writes.some(({ time: at = '~' }) => at > time && at > creationTimestamp);
}

/**
 * kubeadm users edit the ConfigMaps in place, which loses the settings that the node's files were generated from.
 * Returns the settings without what may have been added since the join, or undefined if nothing changed.
 */
async function withoutLaterSettings(
  api: KubeClient,
  settings: NodeSettings,
  joinedAt: string,
): Promise<Target['safeBase']> {
  const clusterChanged = await mayHaveChanged(api, 'kubeadm-config', joinedAt);
  const kubeletChanged = await mayHaveChanged(api, 'kubelet-config', joinedAt);
  if (!clusterChanged && !kubeletChanged) return undefined;
  const { cluster, kubelet } = settings;
  const none = { extraArgs: [], extraVolumes: [], extraEnvs: [] };
  const { local } = cluster.etcd;
  const plain = {
    ...cluster,
    imageRepository: DEFAULT_IMAGE_REPOSITORY,
    apiServer: { ...cluster.apiServer, ...none },
    controllerManager: none,
    scheduler: none,
    etcd: local ? { local: { ...local, extraArgs: [], extraEnvs: [] } } : cluster.etcd,
  };
  return { ...settings, cluster: clusterChanged ? plain : cluster, kubelet: kubeletChanged ? {} : kubelet };
}

export type Earlier = Pick<Target, 'earlier' | 'safeBase'>;

/** The node's last settings come first, then the stored ones. `given` is a client for an API server that has moved. */
export async function earlierSettings(session: Session, node: OpenNode, given?: KubeClient): Promise<Earlier> {
  const present = declaredSettings(node);
  const { settings: applied, change } = node.journal.data;
  const isKnown = given !== undefined || node.source !== 'files';
  const { kubernetesVersion } = present.cluster;
  const { kubeletExtraArgs } = present.node;
  const after = (older: Pick<NodeSettings, 'cluster' | 'kubelet'>[]): NodeSettings[] => [
    ...older.map(({ cluster, kubelet }) => ({ ...present, kubelet, cluster: { ...cluster, kubernetesVersion } })),
    // Their kubelet flags may have been read from kubeadm-flags.env, including manual edits.
    ...(change ? [change.from, change.to] : []).map((one) => ({ ...one, node: { ...one.node, kubeletExtraArgs } })),
    ...(isKnown ? [present] : []),
  ];
  if (applied || !isKnown) return { earlier: after(applied ? [applied] : []) };

  // The node may not have applied any change since it joined.
  const api = given ?? (await liveClient(session, node));
  const joinedAt = (await api.get<Node>(nodeRef(present.node.name)))?.metadata?.creationTimestamp ?? '';
  const earlier = after((await readConfigHistory(api)).filter(({ replacedAt }) => replacedAt >= joinedAt));
  return { earlier, safeBase: await withoutLaterSettings(api, earlier[0] ?? present, joinedAt) };
}

/** For a resumed change, the target includes what the last attempt wrote. */
export function targetFor(
  { journal }: Pick<OpenNode, 'journal'>,
  earlier: NodeSettings[],
  target: Pick<Target, 'to' | 'safeBase' | 'isUpgrade' | 'move' | 'discardEdits' | 'replacesProxy'>,
): Target {
  const { generated: recorded = {}, change } = journal.data;
  const discardEdits = target.discardEdits || change?.discardEdits === true;
  return { ...target, recorded, pending: change?.generated ?? {}, earlier, discardEdits };
}

export async function planContext(session: Session, { journal }: OpenNode, origins: Origin[]): Promise<PlanContext> {
  return { host: session.host, init: await session.initSystem(journal.data.initSystem), origins };
}
