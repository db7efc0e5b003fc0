import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import type { NodeSettings } from '../../model/config.ts';
import { KUBELET_CONFIG, manifestPath, STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { releaseOf } from '../../model/releases.ts';
import { checkPatches } from '../../node/check-patches.ts';
import type { Session } from '../../state/session.ts';
import { isEtcdDowngrade, withRunningEtcd } from '../etcd-version.ts';
import { runningKubeletVersion } from '../kubelet.ts';
import { liveClient, type OpenNode } from '../open-node.ts';
import { declaredSettings, earlierSettings, planContext, targetFor } from '../plan/earlier-settings.ts';
import { changesKubeletFiles, filesOf, makePlan, type Plan } from '../plan/plan.ts';
import { upgradedSettings, type LoadedUpgrade } from './settings.ts';

export interface UpgradeRequest {
  version: string;
  /** The version stored in the cluster. */
  stored: string;
  discardEdits: boolean;
  /** Whether this run includes the phase. Only the files that its phases write are planned. */
  runs(this: void, path: string): boolean;
}

export async function planUpgradedFiles(
  session: Session,
  node: OpenNode,
  input: LoadedUpgrade,
  { version, discardEdits, runs }: UpgradeRequest,
): Promise<Plan> {
  const { journal, installed, source, settings: present } = node;
  const { change } = journal.data;
  // A killed run may have left the API server down, and may have been given patches.
  const declared = change && source !== 'cluster' ? change.to : declaredSettings(node);
  const patchesDirectory = change?.to.patchesDirectory ?? declared.patchesDirectory;
  const withEdits = { ...declared, patchesDirectory, node: present.node };
  const upgraded = await upgradedSettings(session, withEdits, version, input);
  const namesOf = ({ node: own }: NodeSettings): string[] => own.kubeletExtraArgs.map(({ name }) => name);
  const rejected = namesOf(present).filter((name) => !namesOf(upgraded).includes(name));
  const droppedKubeletFlags = [...releaseOf(version).removedKubeletFlags, ...rejected];
  const kubeletExtraArgs = declared.node.kubeletExtraArgs.filter(({ name }) => !droppedKubeletFlags.includes(name));
  const to = { ...upgraded, node: { ...upgraded.node, kubeletExtraArgs } };
  (await checkPatches(session.host, to.patchesDirectory, to)).forEach(session.report);

  const movesEtcd = input.upgrade.etcdUpgrade && !isEtcdDowngrade(installed, to);
  const pods = STATIC_PODS.filter(
    (name) => runs(`control-plane/${name.replace('kube-', '')}`) && (name !== 'etcd' || movesEtcd),
  );
  const context = await planContext(session, node, input.origins);
  const { earlier, safeBase } = await earlierSettings(session, node);
  const target = targetFor(node, earlier, { to, safeBase, discardEdits, isUpgrade: true });
  const plan = await makePlan(context, target, { pods, kubelet: runs('kubelet-config'), droppedKubeletFlags });

  // The journal is about to record the new settings, which do not describe the files that this run skips.
  const lacksRecord = (name: StaticPodName): boolean => !pods.includes(name) && !target.recorded[manifestPath(name)];
  const old = { ...target, to: safeBase ?? earlier[0] ?? present, isUpgrade: false, discardEdits: true };
  const skipped = await makePlan({ ...context, origins: [] }, old, {
    pods: STATIC_PODS.filter(lacksRecord),
    kubelet: !plan.kubelet && !target.recorded[KUBELET_CONFIG],
    forEtcd: withRunningEtcd(installed, old.to),
  });
  return { ...plan, skipped: Object.fromEntries(filesOf(skipped).map(({ name, generated }) => [name, generated])) };
}

/** The package manager may already have restarted the new kubelet, with the old settings. */
export function isKubeletRestartDue(
  { installed, running, target }: Record<'installed' | 'running' | 'target', string | undefined>,
  hasNewFiles: boolean,
): boolean {
  return installed !== running || (installed === target && hasNewFiles);
}

export async function willRestartKubelet(session: Session, node: OpenNode, plan: Plan): Promise<boolean> {
  if (node.source !== 'cluster') return true;
  const versions = {
    installed: await installedKubeletVersion(session.host),
    running: await runningKubeletVersion(await liveClient(session, node), node.settings.node.name),
    target: plan.target.to.cluster.kubernetesVersion,
  };
  return isKubeletRestartDue(versions, changesKubeletFiles(plan));
}
