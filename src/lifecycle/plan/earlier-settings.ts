// The settings from which a node's files may have been made.
import type { ConfigMap, Node } from 'kubernetes-types/core/v1';
import { DEFAULT_IMAGE_REPOSITORY } from '../../../templates/images.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef, systemRef } from '../../kube/resources.ts';
import type { Argument, NodeSettings } from '../../model/config.ts';
import { dig, sameMeaning } from '../../model/json.ts';
import { KUBELET_FLAGS_ENV } from '../../model/paths.ts';
import type { Generated } from '../../state/journal.ts';
import type { Session } from '../../state/session.ts';
import { readConfigHistory } from '../config-history.ts';
import { liveClient, type OpenNode } from '../open-node.ts';
import { argumentsIn } from './kubelet-files.ts';
import type { Target } from './target.ts';

/** Of these flags, the ones that settings gave. The others were edited into the kubelet's file. */
function declaredArguments({ journal }: OpenNode): Argument[] {
  const { settings, generated, run } = journal.data;
  const recorded = generated?.[KUBELET_FLAGS_ENV];
  const known = recorded ? argumentsIn(recorded) : (run?.requested.node.kubeletExtraArgs ?? []);
  return (settings?.node.kubeletExtraArgs ?? []).filter((one) => known.some((other) => sameMeaning(one, other)));
}

/** The node's settings without its edits. */
export function declaredSettings(node: OpenNode): NodeSettings {
  const { settings } = node;
  return { ...settings, node: { ...settings.node, kubeletExtraArgs: declaredArguments(node) } };
}

/** For a backup: the node's record, which always tells the kubelet's flags that settings gave from those edited in. */
export function recordToBackUp(node: OpenNode): Generated {
  const args = declaredArguments(node).map(({ name, value }) => `--${name}=${value}`);
  const derived = node.installed.kubeletArguments.filter((one) => !node.settings.node.kubeletExtraArgs.includes(one));
  const flags = { args: [...derived.map(({ name, value }) => `--${name}=${value}`), ...args] };
  return { [KUBELET_FLAGS_ENV]: flags, ...node.journal.data.generated };
}

/** Whether its data may have been written since `time`, and since it was made. */
async function mayHaveChanged(api: KubeClient, name: string, time: string): Promise<boolean> {
  const { creationTimestamp = '', managedFields } =
    (await api.get<ConfigMap>(systemRef('ConfigMap', name)))?.metadata ?? {};
  const writes = managedFields?.filter(({ fieldsV1 }) => dig(fieldsV1, 'f:data')) ?? [];
  return writes.length === 0 || writes.some(({ time: at = '~' }) => at > time && at > creationTimestamp);
}

/** kubeadm's way to a new setting is to edit the ConfigMaps, which leaves no trace of what the node's files came from. */
async function withoutLaterSettings(
  api: KubeClient,
  settings: NodeSettings,
  joinedAt: string,
): Promise<NodeSettings | undefined> {
  const [ofCluster, ofKubelet] = await Promise.all(
    ['kubeadm-config', 'kubelet-config'].map((name) => mayHaveChanged(api, name, joinedAt)),
  );
  if (!ofCluster && !ofKubelet) return undefined;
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
  return { ...settings, cluster: ofCluster ? plain : cluster, kubelet: ofKubelet ? {} : kubelet };
}

export type Earlier = Pick<Target, 'earlier' | 'certain'>;

/** Those that the node last had come first, then what the cluster stores now. `given` reaches a cluster that has moved. */
export async function earlierSettings(session: Session, node: OpenNode, given?: KubeClient): Promise<Earlier> {
  const present = declaredSettings(node);
  const { settings: applied, change } = node.journal.data;
  const isKnown = given !== undefined || node.source !== 'files';
  const { kubernetesVersion } = present.cluster;
  const { kubeletExtraArgs } = present.node;
  const after = (older: Pick<NodeSettings, 'cluster' | 'kubelet'>[]): NodeSettings[] => [
    ...older.map(({ cluster, kubelet }) => ({ ...present, kubelet, cluster: { ...cluster, kubernetesVersion } })),
    // Their kubelet flags may have been read from the file, edits and all.
    ...(change ? [change.from, change.to] : []).map((one) => ({ ...one, node: { ...one.node, kubeletExtraArgs } })),
    ...(isKnown ? [present] : []),
  ];
  if (applied || !isKnown) return { earlier: after(applied ? [applied] : []) };

  // The node may not have followed any change since it joined.
  const api = given ?? (await liveClient(session, node));
  const joinedAt = (await api.get<Node>(nodeRef(present.node.name)))?.metadata?.creationTimestamp ?? '';
  const earlier = after((await readConfigHistory(api)).filter(({ replacedAt }) => replacedAt >= joinedAt));
  return { earlier, certain: await withoutLaterSettings(api, earlier[0] ?? present, joinedAt) };
}

/** A change that is resumed also knows what its last attempt wrote. */
export function targetFor(
  { journal }: Pick<OpenNode, 'journal'>,
  earlier: NodeSettings[],
  target: Pick<Target, 'to' | 'certain' | 'isUpgrade' | 'move' | 'discardEdits' | 'replacesProxy'>,
): Target {
  const { generated: recorded = {}, change } = journal.data;
  return {
    ...target,
    recorded,
    pending: change?.generated ?? {},
    earlier,
    discardEdits: target.discardEdits || change?.discardEdits === true,
  };
}
