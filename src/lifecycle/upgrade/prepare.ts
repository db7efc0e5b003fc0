import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import { clusterDocument } from '../../config/stored.ts';
import { enforceChecks } from '../../diagnosis/preflight.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { invalid } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { toYaml } from '../../model/yaml.ts';
import { ADDONS } from '../../node/addons.ts';
import type { NodeContext } from '../../node/context.ts';
import { changeableFiles } from '../../node/copies.ts';
import type { Workflow } from '../../pipeline/phase.ts';
import { select, stepsToRun, type Selection } from '../../pipeline/plan.ts';
import type { Session } from '../../state/session.ts';
import { planAddons, type PlannedAddon } from '../addons.ts';
import { checkControlPlanesReady, refuseBadPlan } from '../checks.ts';
import { changeContext, type PlanInput } from '../input.ts';
import { liveClient, openNode, requireControlPlane, type OpenNode } from '../open-node.ts';
import { effectiveSettings, filesOf, podsToReplace, type Plan } from '../plan/plan.ts';
import * as report from '../plan/report.ts';
import { restartsOf } from '../plan/restarts.ts';
import { describeChange } from '../transaction.ts';
import { planUpgradedFiles, willRestartKubelet } from './files.ts';
import { nextVersion, planComponents, type ComponentPlan } from './plan.ts';
import type { LoadedUpgrade } from './settings.ts';
import { refuseNewerKubelet } from './skew.ts';
import { controlPlanesBehind, isLower, refuseSkew, refuseUnfinishedApply, storedVersion } from './versions.ts';

export interface UpgradeOptions {
  /** The path of a phase that is asked for by name. */
  phase?: string;
  kubeconfig?: string;
  discardEdits?: boolean;
}

export interface UpgradeInput extends PlanInput {
  upgrade: UpgradeConfiguration;
  addons: PlannedAddon[];
}

interface UpgradeRequest {
  version: string;
  /** The version that the cluster stores. */
  stored: string;
  discardEdits: boolean;
  /** Whether this run has the phase. */
  runs(this: void, path: string): boolean;
}

function printConfig(session: Session, { upgrade }: LoadedUpgrade, { cluster }: NodeSettings): void {
  if (upgrade.printConfig) session.say(toYaml(maskSecrets(clusterDocument(cluster))));
}

/** All that is decided before anything is asked or changed. It refuses what the cluster or the node cannot go to. */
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

/** Undefined where the cluster cannot be asked. */
export async function controlPlanesLeft(
  session: Session,
  node: OpenNode,
  version: string,
): Promise<string[] | undefined> {
  if (!isControlPlane(node.settings)) return [];
  const left = await attemptRead(async () =>
    controlPlanesBehind(await liveClient(session, node), node.settings.node.name, version),
  );
  if (left.status !== 'unreadable') return left.value;
  const cause = `Which other control planes are still to be upgraded is not known. ${left.failure.message}`;
  session.report(warningFinding(left.failure.findings[0]?.id ?? 'api-refused', cause));
  return undefined;
}

/** Plans `upgrade apply` or `upgrade node`, or one phase of either, shows it, and asks. It changes nothing. */
export async function prepareUpgrade(
  session: Session,
  workflow: Workflow<NodeContext<UpgradeInput>>,
  loaded: LoadedUpgrade,
  { phase, kubeconfig, discardEdits = false }: UpgradeOptions,
): Promise<{
  context: NodeContext<UpgradeInput>;
  selection: Selection;
  summary: report.PlanSummary;
  kubeletVersion?: string;
}> {
  const { upgrade, origins } = loaded;
  const step = workflow.command === 'upgrade apply' ? 'apply' : 'node';
  const selection = select(workflow, phase, upgrade.skipPhases, origins);
  if (step === 'apply' && phase === undefined && !upgrade.kubernetesVersion) {
    const cause = '`nodeboot upgrade apply` needs a full version, as an argument or in apply.kubernetesVersion.';
    throw invalid('usage', cause, { remedies: [advice('`nodeboot upgrade plan` suggests one.')] });
  }
  const selected = stepsToRun(workflow, selection).map(({ path }) => path);

  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  const { journal, settings: present } = node;
  if (step === 'apply')
    requireControlPlane(node, 'upgrade apply', 'Run `nodeboot upgrade node` here, after the control planes.');
  const stored = storedVersion(node);
  const from = journal.data.change?.from ?? present;
  const version = step === 'node' ? stored : (upgrade.kubernetesVersion ?? present.cluster.kubernetesVersion);
  const kubeletVersion = await installedKubeletVersion(session.host);
  if (step === 'node') refuseUnfinishedApply(node, stored);
  if (step === 'node') refuseNewerKubelet(kubeletVersion, version);
  const runs = (path: string): boolean => selected.includes(path);
  const { plan, addons } = await planWithAddons(session, node, loaded, { version, stored, discardEdits, runs });

  const settings = effectiveSettings(plan);
  const change = await describeChange(session, journal, {
    command: 'upgrade',
    from,
    to: plan.target.to,
    discardEdits: plan.target.discardEdits,
    files: changeableFiles(settings),
    canRollBack: true,
  });
  const behind =
    addons.length > 0 ? await controlPlanesBehind(await liveClient(session, node), present.node.name, version) : [];
  const due = behind.length > 0 ? [] : addons;
  const restartsKubelet = runs('kubelet-restart') && (await willRestartKubelet(session, node, plan));
  const restarts = restartsOf(plan, due, restartsKubelet ? ['kubelet'] : []);
  const summary = report.summaryOf([...filesOf(plan), ...due], restarts, plan.target);
  report.showSummary(session, summary);
  const losesEdits = plan.target.discardEdits && report.reportDiscarded(session, filesOf(plan));
  const changesVersion = version !== stored || podsToReplace(plan).length > 0;
  const isDowngrade = podsToReplace(plan).length > 0 && isLower(version, present.cluster.kubernetesVersion);
  if (
    (losesEdits || isDowngrade || (step === 'apply' && phase === undefined && changesVersion)) &&
    !upgrade.forceUpgrade
  ) {
    const what = `this node from ${from.cluster.kubernetesVersion} to ${version}`;
    await session.confirm(`Upgrade ${what}${losesEdits ? ', and undo those edits' : ''}?`);
  }

  const context = await changeContext(session, journal, {
    settings,
    origins,
    input: { change, plan, addons, upgrade, restarts, node, kubeconfig },
  });
  return { context, selection, summary, kubeletVersion };
}

/** It changes nothing. The version is absent where none was given and none is known to follow. */
export async function planUpgrade(
  session: Session,
  loaded: LoadedUpgrade,
  kubeconfig?: string,
): Promise<{ current: string; version?: string; components: ComponentPlan[] }> {
  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  requireControlPlane(node, 'upgrade plan');
  const current = storedVersion(node);
  const version = loaded.upgrade.kubernetesVersion ?? (await nextVersion(session.host, current));
  if (!version) {
    printConfig(session, loaded, node.settings);
    return { current, components: [] };
  }
  const { plan } = await planWithAddons(session, node, loaded, {
    version,
    stored: current,
    discardEdits: false,
    runs: () => true,
  });
  const { keptEdits } = report.summaryOf(filesOf(plan), [], plan.target);
  report.showSummary(session, { changes: {}, keptEdits, restarts: [] });
  const api = await liveClient(session, node);
  enforceChecks(session, plan.target.to, await checkControlPlanesReady(api));
  return { current, version, components: await planComponents(api, plan) };
}
