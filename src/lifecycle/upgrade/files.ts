import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { KUBELET_CONFIG, manifestPath, STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { releaseOf } from '../../model/releases.ts';
import { checkPatches } from '../../node/check-patches.ts';
import type { Session } from '../../state/session.ts';
import { isEtcdDowngrade, withRunningEtcd } from '../etcd-version.ts';
import { runningKubeletVersion } from '../kubelet.ts';
import { liveClient, type OpenNode } from '../open-node.ts';
import { targetFor, declaredSettings, earlierSettings } from '../plan/earlier-settings.ts';
import { filesOf, kubeletFilesOf, makePlan, type Plan } from '../plan/plan.ts';
import { upgradedSettings, type LoadedUpgrade } from './settings.ts';

interface UpgradeRequest {
  version: string;
  discardEdits: boolean;
  /** Whether this run has the phase. What no phase of it writes is not planned. */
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
  // A run that was killed may have left the API down, and may have been given patches.
  const declared = change && source !== 'cluster' ? change.to : declaredSettings(node);
  const patchesDirectory = change?.to.patchesDirectory ?? declared.patchesDirectory;
  const withEdits = { ...declared, patchesDirectory, node: present.node };
  const upgraded = await upgradedSettings(session, withEdits, version, input);
  const isKept = ({ name }: { name: string }): boolean =>
    upgraded.node.kubeletExtraArgs.some((one) => one.name === name);
  const droppedKubeletFlags = [
    ...releaseOf(version).removedKubeletFlags,
    ...present.node.kubeletExtraArgs.filter((one) => !isKept(one)).map(({ name }) => name),
  ];
  const kubeletExtraArgs = declared.node.kubeletExtraArgs.filter(({ name }) => !droppedKubeletFlags.includes(name));
  const to = { ...upgraded, node: { ...upgraded.node, kubeletExtraArgs } };
  (await checkPatches(session.host, to.patchesDirectory, to)).forEach(session.report);

  const movesEtcd = input.upgrade.etcdUpgrade && !isEtcdDowngrade(installed, to);
  const pods = STATIC_PODS.filter(
    (name) => runs(`control-plane/${name.replace('kube-', '')}`) && (name !== 'etcd' || movesEtcd),
  );
  const context = {
    host: session.host,
    init: await session.initSystem(journal.data.initSystem),
    origins: input.origins,
  };
  const { earlier, certain } = await earlierSettings(session, node);
  const target = targetFor(node, earlier, { to, certain, discardEdits, isUpgrade: true });
  const plan = await makePlan(context, target, { pods, kubelet: runs('kubelet-config'), droppedKubeletFlags });

  // The journal is about to hold the new settings, which say nothing of the files that this run leaves.
  const lacksRecord = (name: StaticPodName): boolean => !pods.includes(name) && !target.recorded[manifestPath(name)];
  const old = { ...target, to: certain ?? earlier[0] ?? present, isUpgrade: false, discardEdits: true };
  const left = await makePlan({ ...context, origins: [] }, old, {
    pods: STATIC_PODS.filter(lacksRecord),
    kubelet: !plan.kubelet && !target.recorded[KUBELET_CONFIG],
    forEtcd: withRunningEtcd(installed, old.to),
  });
  return { ...plan, left: Object.fromEntries(filesOf(left).map(({ name, generated }) => [name, generated])) };
}

/** A package may have restarted the new kubelet already, with the old settings. */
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
  const hasNewFiles = kubeletFilesOf(plan).some(({ content }) => content !== undefined);
  return isKubeletRestartDue(versions, hasNewFiles);
}
