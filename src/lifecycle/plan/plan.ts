// What a change would do to a node's files. It is made whole before anything is asked or written.
import type { Pod } from 'kubernetes-types/core/v1';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import type { NodeContext } from '../../node/context.ts';
import { withoutDerivedFlags } from '../../state/current-settings.ts';
import type { Generated } from '../../state/journal.ts';
import { argumentsIn, planKubeletFiles, type KubeletPlan } from './kubelet-files.ts';
import { planManifest, type PlannedManifest } from './manifests.ts';
import type { Target, PlannedFile } from './target.ts';

export interface Plan {
  target: Target;
  /** A pod that is not listed is left as it is. */
  manifests: Partial<Record<StaticPodName, PlannedManifest>>;
  /** Absent where the kubelet's files are left as they are. */
  kubelet?: KubeletPlan;
  /** What the old settings make of the files that are left, where the journal does not have it yet. */
  left?: Generated;
}

export interface Scope {
  pods?: readonly StaticPodName[];
  kubelet?: boolean;
  /** The settings for etcd's pod, where it is to keep its version. */
  forEtcd?: NodeSettings;
  droppedKubeletFlags?: string[];
}

export async function makePlan(
  context: Pick<NodeContext, 'host' | 'init' | 'origins'>,
  target: Target,
  { pods = STATIC_PODS, kubelet = true, forEtcd = target.to, droppedKubeletFlags }: Scope = {},
): Promise<Plan> {
  const manifests: Plan['manifests'] = {};
  for (const name of pods) {
    const to = name === 'etcd' ? forEtcd : target.to;
    if (isControlPlane(to) && (name !== 'etcd' || to.cluster.etcd.local)) {
      manifests[name] = await planManifest(context.host, target, name, to);
    }
  }
  return {
    target,
    manifests,
    kubelet: kubelet ? await planKubeletFiles(context, target, droppedKubeletFlags) : undefined,
  };
}

export function kubeletFilesOf({ kubelet }: Plan): PlannedFile[] {
  return kubelet ? [kubelet.config, kubelet.flags, ...(kubelet.instance ? [kubelet.instance] : [])] : [];
}

export function filesOf(plan: Plan): PlannedFile<unknown>[] {
  return [...Object.values(plan.manifests), ...kubeletFilesOf(plan)];
}

export function podsToReplace({ manifests }: Plan): StaticPodName[] {
  return STATIC_PODS.filter((name) => manifests[name]?.content !== undefined);
}

export function podsOf({ manifests }: Plan, names: readonly StaticPodName[] = STATIC_PODS): Pod[] {
  return names.flatMap((name) => manifests[name]?.result ?? []);
}

/** The new settings with the flags that the kubelet will really have, since those decide where its files are. */
export function effectiveSettings({ target: { to }, kubelet }: Plan): NodeSettings {
  if (!kubelet) return to;
  return { ...to, node: { ...to.node, kubeletExtraArgs: withoutDerivedFlags(argumentsIn(kubelet.flags.result)) } };
}
