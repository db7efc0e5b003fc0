import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import { clusterDocument } from '../../config/stored.ts';
import { enforceChecks } from '../../diagnosis/preflight.ts';
import type { InstallOptions } from '../../install/context.ts';
import { imageTagIn } from '../../kube/manifest.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { invalid } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import { once } from '../../model/once.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { toYaml } from '../../model/yaml.ts';
import { ADDONS, isAddon } from '../../node/addons.ts';
import type { NodeContext } from '../../node/context.ts';
import { readInstalledNode } from '../../state/installed-node.ts';
import type { Session } from '../../state/session.ts';
import { newTagOf, planAddons, type PlannedAddon } from '../addons.ts';
import { checkControlPlanesReady, refuseBadPlan } from '../checks.ts';
import { checkEtcdVersions } from '../etcd-members.ts';
import { changeContext, type PlanInput } from '../input.ts';
import { liveClient, openNode, requireControlPlane, type OpenNode } from '../open-node.ts';
import { effectiveSettings, filesOf, podsToReplace, type Plan } from '../plan/plan.ts';

import { reportDiscarded, showPlan, showSummary, summaryOf } from '../plan/report.ts';
import { describePlan } from '../transaction.ts';
import { planFromCluster } from './cluster-plan.ts';
import { planUpgradedFiles, willRestartKubelet, type UpgradeRequest } from './files.ts';
import { checkHostForUpgrade } from './host.ts';
import { nextVersion, planComponents, type UpgradePlan } from './plan.ts';
import { planProgramUpgrade, type ProgramUpgrade } from './programs.ts';
import type { LoadedUpgrade } from './settings.ts';
import { refuseKubeletAheadOfApiServer, refuseNewerKubelet } from './skew.ts';
import {
  apiServersBehind,
  apiServersToUpgrade,
  areAllUnknown,
  awaitApiServersBehind,
  isAhead,
  isBehind,
  isLower,
  ownApiServerVersion,
  refuseSkew,
  refuseUnfinishedApply,
  storedVersion,
} from './versions.ts';

export interface UpgradeOptions {
  /** The path of the single phase to run. */
  phase?: string;
  kubeconfig?: string;
  discardEdits?: boolean;
  install?: InstallOptions;
}

export interface UpgradeInput extends PlanInput, ProgramUpgrade {
  upgrade: UpgradeConfiguration;
  addons: PlannedAddon[];
  /** The version of the installed kubelet. */
  kubeletVersion?: string;
  /** Whether this node's API server is older, and this run leaves it so. */
  staysBehind: boolean;
  /** Whether it is newer than the version to apply, and this run leaves it so. */
  skipsDowngrade: boolean;
  /** Both addons share this one wait. */
  awaitApiServersBehind: typeof awaitApiServersBehind;
  /** The addons that this run has left to a later one. */
  postponedAddons: Set<string>;
}

function printConfig(session: Session, { upgrade }: LoadedUpgrade, { cluster }: NodeSettings): void {
  if (upgrade.printConfig) session.say(toYaml(maskSecrets(clusterDocument(cluster))));
}

/** Plans the node's files and the addons, and refuses an upgrade that is unsafe for the cluster or the node. */
async function planWithAddons(
  session: Session,
  node: OpenNode,
  loaded: LoadedUpgrade,
  request: UpgradeRequest,
): Promise<{ plan: Plan; addons: PlannedAddon[] }> {
  await refuseSkew(session, node, loaded.upgrade, request);
  const plan = await planUpgradedFiles(session, node, loaded, request);
  const { to } = plan.target;
  printConfig(session, loaded, to);
  const names = ADDONS.filter((name) => request.runs(`addon/${name}`));
  const isReadable = node.source === 'cluster' && isControlPlane(to);
  const addons = isReadable ? await planAddons(session.host, await liveClient(session, node), plan.target, names) : [];
  await refuseBadPlan(session, plan, addons);
  return { plan, addons };
}

/** Undefined if the cluster cannot be queried. */
export async function controlPlanesLeft(
  session: Session,
  node: OpenNode,
  version: string,
): Promise<string[] | undefined> {
  if (!isControlPlane(node.settings)) return [];
  const left = await attemptRead(async () =>
    apiServersToUpgrade(await liveClient(session, node), node.settings.node.name, version),
  );
  if (left.status !== 'unreadable') return left.value;
  const cause = `Cannot determine which other control-plane nodes still need the upgrade. ${left.failure.message}`;
  session.report(warningFinding(left.failure.findings[0]?.id ?? 'api-refused', cause));
  return undefined;
}

/** Plans `upgrade apply`, `upgrade node` or one of their phases, shows the plan, and asks. It changes nothing. */
export async function prepareUpgrade(
  session: Session,
  loaded: LoadedUpgrade,
  options: UpgradeOptions & Pick<UpgradeRequest, 'runs'> & { step: 'apply' | 'node' },
): Promise<NodeContext<UpgradeInput>> {
  const { upgrade, origins } = loaded;
  const { step, phase, kubeconfig, install, discardEdits = false } = options;
  const wanted = upgrade.kubernetesVersion ?? install?.bundle?.kubernetesVersion;
  const isFullApply = step === 'apply' && phase === undefined;
  if (isFullApply && !wanted) {
    const cause = '`nodeboot upgrade apply` needs a full version, as an argument or in apply.kubernetesVersion.';
    throw invalid('usage', cause, { remedies: [advice('`nodeboot upgrade plan` suggests one.')] });
  }

  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  const { journal, settings: present } = node;
  if (step === 'apply')
    requireControlPlane(
      node,
      'upgrade apply',
      'Run `nodeboot upgrade node` here after you upgrade the control-plane nodes.',
    );
  const stored = storedVersion(node);
  const from = journal.data.change?.from ?? present;
  const version = step === 'node' ? stored : (wanted ?? present.cluster.kubernetesVersion);
  const programs = await planProgramUpgrade(session, node, {
    ...install,
    kubernetesVersion: version,
    placesPrograms: options.runs('install/programs'),
  });
  // `apply` leaves any other kubelet to the operator, as kubeadm does.
  const runs = (path: string): boolean =>
    options.runs(path) &&
    (path !== 'kubelet-restart' || step === 'node' || phase !== undefined || programs.ownsKubelet);
  const kubeletVersion = await installedKubeletVersion(session.host);
  if (step === 'node') refuseUnfinishedApply(node, stored);
  if (step === 'node') refuseNewerKubelet(kubeletVersion, version);
  const leavesApiServer = !isControlPlane(present) || !runs('control-plane/apiserver');
  const ownTag = imageTagIn(node.installed.manifests['kube-apiserver']) ?? '';
  const staysBehind = leavesApiServer && isBehind(ownTag, version);
  const skipsDowngrade = leavesApiServer && step === 'apply' && isAhead(ownTag, version);
  if (leavesApiServer && (programs.ownsKubelet || runs('kubelet-restart')))
    refuseKubeletAheadOfApiServer(kubeletVersion, await ownApiServerVersion(session, node));

  const { plan, addons } = await planWithAddons(session, node, loaded, { version, stored, discardEdits, runs });

  const change = await describePlan(session, node, plan, { command: 'upgrade', from, canRollBack: true });
  const behind =
    addons.length > 0 ? await apiServersBehind(await liveClient(session, node), present.node.name, version) : undefined;
  const areAddonsDue = !staysBehind && (!behind?.size || areAllUnknown(behind));
  const restartsKubelet = runs('kubelet-restart') && (await willRestartKubelet(session, node, plan));
  const summary = showPlan(session, plan, areAddonsDue ? addons : [], restartsKubelet ? ['kubelet'] : []);
  const losesEdits = plan.target.discardEdits && reportDiscarded(session, filesOf(plan));
  const replacesPods = podsToReplace(plan).length > 0;
  const isDowngrade = replacesPods && isLower(version, present.cluster.kubernetesVersion);
  if (!upgrade.forceUpgrade && (losesEdits || isDowngrade || (isFullApply && (version !== stored || replacesPods)))) {
    const what = `this node from ${(isDowngrade ? present : from).cluster.kubernetesVersion} to ${version}`;
    await session.confirm(
      `${isDowngrade ? 'Downgrade' : 'Upgrade'} ${what}${losesEdits ? ', and discard those edits' : ''}?`,
    );
  }

  const input = { ...programs, change, plan, addons, upgrade, summary, node, kubeconfig, kubeletVersion, staysBehind };
  return changeContext(session, journal, {
    settings: effectiveSettings(plan),
    origins,
    input: {
      ...input,
      skipsDowngrade,
      awaitApiServersBehind: once(awaitApiServersBehind),
      postponedAddons: new Set<string>(),
    },
  });
}

export async function planUpgrade(session: Session, loaded: LoadedUpgrade, kubeconfig?: string): Promise<UpgradePlan> {
  const { host } = session;
  if (kubeconfig && (host.machine.uid !== 0 || (await readInstalledNode(host))?.role !== 'control-plane')) {
    return planFromCluster(session, loaded.upgrade, kubeconfig);
  }
  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  requireControlPlane(node, 'upgrade plan');
  const current = storedVersion(node);
  const { change } = node.journal.data;
  const unfinished = change?.command === 'upgrade' ? change.to.cluster.kubernetesVersion : undefined;
  const version = loaded.upgrade.kubernetesVersion ?? (await nextVersion(session.host, current));
  if (!version) {
    printConfig(session, loaded, node.settings);
    return { current, components: [], unfinished };
  }
  const request = { version, stored: current, discardEdits: false, runs: () => true };
  const { plan, addons } = await planWithAddons(session, node, loaded, request);
  const { keptEdits } = summaryOf(filesOf(plan), [], plan.target);
  showSummary(session, { changes: {}, keptEdits, restarts: [] });
  const api = await liveClient(session, node);
  enforceChecks(session, plan.target.to, [
    ...(await checkControlPlanesReady(api)),
    ...(await checkEtcdVersions(session, plan)),
    ...(await checkHostForUpgrade(session, await session.initSystem(node.journal.data.initSystem), plan)),
  ]);
  const components = await planComponents(api, plan.target.to.cluster, (name) =>
    isAddon(name) ? newTagOf(addons, name) : imageTagIn(plan.manifests[name]?.result),
  );
  return { current, version, components, unfinished };
}
