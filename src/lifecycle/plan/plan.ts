// What a change will do to a node's files. The whole plan is computed before any prompt or write.
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { withoutDerivedFlags } from '../../state/current-settings.ts';
import type { Generated } from '../../state/journal.ts';
import { argumentsIn, planKubeletFiles, type KubeletPlan } from './kubelet-files.ts';
import { planManifest, type PlannedManifest } from './manifests.ts';
import type { PlanContext, PlannedFile, Target } from './target.ts';

export interface Plan {
  target: Target;
  /** A pod that is not listed is left as it is. */
  manifests: Partial<Record<StaticPodName, PlannedManifest>>;
  /** Absent where the kubelet's files are left as they are. */
  kubelet?: KubeletPlan;
  /** What the old settings generate for the files that the plan skips, if the journal does not have it yet. */
  skipped?: Generated;
}

export interface Scope {
  pods?: readonly StaticPodName[];
  kubelet?: boolean;
  /** The settings for etcd's pod, if it keeps its version. */
  forEtcd?: NodeSettings;
  droppedKubeletFlags?: string[];
}

export async function makePlan(
  context: PlanContext,
  target: Target,
  { pods = STATIC_PODS, kubelet = true, forEtcd = target.to, droppedKubeletFlags = [] }: Scope = {},
): Promise<Plan> {
  const manifests: Plan['manifests'] = {};
  for (const name of pods) {
    const to = name === 'etcd' ? forEtcd : target.to;
    if (isControlPlane(to) && (name !== 'etcd' || to.cluster.etcd.local)) {
      manifests[name] = await planManifest(context.host, target, name, to);
    }
  }
  const kubeletPlan = kubelet ? await planKubeletFiles(context, target, droppedKubeletFlags) : undefined;
  return { target, manifests, kubelet: kubeletPlan };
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

export function changesKubeletFiles(plan: Plan): boolean {
  return kubeletFilesOf(plan).some(({ content }) => content !== undefined);
}

/** The new settings with the kubelet's actual flags, including manual edits, since they determine its file paths. */
export function effectiveSettings({ target: { to }, kubelet }: Plan): NodeSettings {
  if (!kubelet) return to;
  return { ...to, node: { ...to.node, kubeletExtraArgs: withoutDerivedFlags(argumentsIn(kubelet.flags.result)) } };
}
