// The settings from which a node's files may have been made.
import type { Node } from 'kubernetes-types/core/v1';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef } from '../../kube/resources.ts';
import type { Argument, NodeSettings } from '../../model/config.ts';
import { sameMeaning } from '../../model/json.ts';
import { KUBELET_FLAGS_ENV } from '../../model/paths.ts';
import type { Generated } from '../../node/journal.ts';
import type { Session } from '../../node/session.ts';
import { readConfigHistory } from '../config-history.ts';
import { liveClient, type OpenNode } from '../open-node.ts';
import type { Aim } from './aim.ts';
import { argumentsIn } from './kubelet-files.ts';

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

/** What the cluster stored while this node was in it, oldest first. The node may not have followed any change. */
async function storedSinceJoin(api: KubeClient, name: string): Promise<Pick<NodeSettings, 'cluster' | 'kubelet'>[]> {
  const history = await readConfigHistory(api);
  if (history.length === 0) return [];
  const joinedAt = (await api.get<Node>(nodeRef(name)))?.metadata?.creationTimestamp ?? '';
  return history.filter(({ replacedAt }) => replacedAt >= joinedAt);
}

/** Those that the node last had come first, then what the cluster stores now. `api` reaches a cluster that has moved. */
export async function earlierSettings(session: Session, node: OpenNode, api?: KubeClient): Promise<NodeSettings[]> {
  const present = declaredSettings(node);
  const { settings: applied, change } = node.journal.data;
  const isKnown = api !== undefined || node.source !== 'files';
  const history = async (): ReturnType<typeof storedSinceJoin> =>
    isKnown ? storedSinceJoin(api ?? (await liveClient(session, node)), present.node.name) : [];
  const older = applied ? [applied] : await history();
  const { kubernetesVersion } = present.cluster;
  const lastHad = older.map(({ cluster, kubelet }) => ({
    ...present,
    kubelet,
    cluster: { ...cluster, kubernetesVersion },
  }));
  return [...lastHad, ...(change ? [change.from, change.to] : []), ...(isKnown ? [present] : [])];
}

/** A change that is resumed also knows what its last attempt wrote. */
export function aimAt(
  { journal }: Pick<OpenNode, 'journal'>,
  earlier: NodeSettings[],
  aim: Pick<Aim, 'to' | 'isUpgrade' | 'move' | 'discardEdits'>,
): Aim {
  const { generated: recorded = {}, change } = journal.data;
  return {
    ...aim,
    recorded,
    pending: change?.generated ?? {},
    earlier,
    discardEdits: aim.discardEdits || change?.discardEdits === true,
  };
}
