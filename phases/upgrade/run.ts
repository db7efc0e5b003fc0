import { installedKubeletVersion } from '../../src/config/kubelet-version.ts';
import { clusterDocument } from '../../src/config/stored.ts';
import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import { planAddons, type PlannedAddon } from '../../src/lifecycle/addons.ts';
import { checkControlPlanesReady, refuseBadPlan } from '../../src/lifecycle/checks.ts';
import { contextFor, liveClient, openNode, requireControlPlane, type OpenNode } from '../../src/lifecycle/open-node.ts';
import { effectiveSettings, filesOf, podsToReplace, type Plan } from '../../src/lifecycle/plan/plan.ts';
import * as report from '../../src/lifecycle/plan/report.ts';
import { restartsOf } from '../../src/lifecycle/plan/restarts.ts';
import { describeChange, transact } from '../../src/lifecycle/transaction.ts';
import { planUpgradedFiles, willRestartKubelet } from '../../src/lifecycle/upgrade/files.ts';
import { nextVersion, planComponents, type ComponentPlan } from '../../src/lifecycle/upgrade/plan.ts';
import type { UpgradeInput } from '../../src/lifecycle/upgrade/settings.ts';
import { refuseNewerKubelet } from '../../src/lifecycle/upgrade/skew.ts';
import {
  controlPlanesBehind,
  isLower,
  refuseSkew,
  refuseUnfinishedApply,
  storedVersion,
} from '../../src/lifecycle/upgrade/versions.ts';
import { isControlPlane, type NodeSettings } from '../../src/model/config.ts';
import { invalid } from '../../src/model/failure.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { attemptRead } from '../../src/model/read.ts';
import { advice } from '../../src/model/remedy.ts';
import { maskSecrets } from '../../src/model/secrets.ts';
import { toYaml } from '../../src/model/yaml.ts';
import { ADDONS } from '../../src/node/addons.ts';
import { changeableFiles } from '../../src/node/copies.ts';
import { checkSelection, covers, plan as planPhases } from '../../src/pipeline/plan.ts';
import type { Session } from '../../src/state/session.ts';
import { upgradeApplyWorkflow, upgradeNodeWorkflow } from './workflow.ts';

export interface UpgradeOptions {
  /** The path of a phase that is asked for by name. */
  phase?: string;
  kubeconfig?: string;
  discardEdits?: boolean;
}

export interface UpgradeResult extends report.PlanSummary {
  kubernetesVersion: string;
  backup?: string;
  /** The other control planes that are still to be upgraded. Absent where the cluster could not be asked. */
  controlPlanesLeft?: string[];
  /** The version of the kubelet that is installed on this node. */
  kubeletVersion?: string;
}

interface Target {
  version: string;
  /** The version that the cluster stores. */
  stored: string;
  discardEdits: boolean;
  /** Whether this run has the phase. */
  runs(this: void, path: string): boolean;
}

function printConfig(session: Session, { upgrade }: UpgradeInput, { cluster }: NodeSettings): void {
  if (upgrade.printConfig) session.say(toYaml(maskSecrets(clusterDocument(cluster))));
}

/** All that is decided before anything is asked or changed. It refuses what the cluster or the node cannot go to. */
async function prepare(
  session: Session,
  node: OpenNode,
  input: UpgradeInput,
  target: Target,
): Promise<{ plan: Plan; addons: PlannedAddon[] }> {
  await refuseSkew(session, node, input.upgrade, target);
  const plan = await planUpgradedFiles(session, node, input, target);
  const { to } = plan.aim;
  printConfig(session, input, to);
  const names = ADDONS.filter((name) => target.runs(`addon/${name}`));
  const isReadable = node.source === 'cluster' && isControlPlane(to);
  const addons = isReadable ? await planAddons(session.host, await liveClient(session, node), plan.aim, names) : [];
  await refuseBadPlan(session, plan, addons);
  return { plan, addons };
}

async function controlPlanesLeft(session: Session, node: OpenNode, version: string): Promise<string[] | undefined> {
  if (!isControlPlane(node.settings)) return [];
  const left = await attemptRead(async () =>
    controlPlanesBehind(await liveClient(session, node), node.settings.node.name, version),
  );
  if (left.status !== 'unreadable') return left.value;
  const cause = `Which other control planes are still to be upgraded is not known. ${left.failure.message}`;
  session.report(warningFinding(left.failure.findings[0]?.id ?? 'api-refused', cause));
  return undefined;
}

/** `upgrade apply` or `upgrade node`, or one phase of either. */
export async function runUpgrade(
  session: Session,
  step: 'apply' | 'node',
  input: UpgradeInput,
  { phase, kubeconfig, discardEdits = false }: UpgradeOptions,
): Promise<UpgradeResult> {
  const { upgrade, origins } = input;
  const workflow = step === 'apply' ? upgradeApplyWorkflow : upgradeNodeWorkflow;
  checkSelection(workflow, { only: phase, skip: upgrade.skipPhases }, origins);
  if (step === 'apply' && phase === undefined && !upgrade.kubernetesVersion) {
    const cause = '`nodeboot upgrade apply` needs a full version, as an argument or in apply.kubernetesVersion.';
    throw invalid('usage', cause, { remedies: [advice('`nodeboot upgrade plan` suggests one.')] });
  }
  const selection = { only: phase, skip: upgrade.skipPhases.filter((name) => !phase || !covers(name, phase)) };
  const selected = planPhases(workflow, selection).flatMap(({ path, role }) => (role === 'run' ? path : []));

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
  const { plan, addons } = await prepare(session, node, input, { version, stored, discardEdits, runs });

  const settings = effectiveSettings(plan);
  const change = await describeChange(session, journal, {
    command: 'upgrade',
    from,
    to: plan.aim.to,
    discardEdits: plan.aim.discardEdits,
    files: changeableFiles(settings),
    canRollBack: true,
  });
  const behind =
    addons.length > 0 ? await controlPlanesBehind(await liveClient(session, node), present.node.name, version) : [];
  const due = behind.length > 0 ? [] : addons;
  const restartsKubelet = runs('kubelet-restart') && (await willRestartKubelet(session, node, plan));
  const restarts = restartsOf(plan, due, restartsKubelet ? ['kubelet'] : []);
  const summary = report.summaryOf([...filesOf(plan), ...due], restarts, plan.aim);
  report.showSummary(session, summary);
  const losesEdits = plan.aim.discardEdits && report.reportDiscarded(session, filesOf(plan));
  const isNews = version !== stored || podsToReplace(plan).length > 0;
  const goesBack = podsToReplace(plan).length > 0 && isLower(version, present.cluster.kubernetesVersion);
  if ((losesEdits || goesBack || (step === 'apply' && phase === undefined && isNews)) && !upgrade.forceUpgrade) {
    const what = `this node from ${from.cluster.kubernetesVersion} to ${version}`;
    await session.confirm(`Upgrade ${what}${losesEdits ? ', and undo those edits' : ''}?`);
  }

  const base = await contextFor(session, node, { settings, origins, kubeconfig });
  const live = (): ReturnType<typeof liveClient> => liveClient(session, node);
  const context = {
    ...base,
    change,
    plan,
    addons,
    upgrade,
    restarts,
    live,
    node,
  };
  await transact(session, workflow, context, selection);
  return {
    ...summary,
    kubernetesVersion: version,
    backup: change.backup,
    controlPlanesLeft: await controlPlanesLeft(session, node, version),
    kubeletVersion,
  };
}

/** It changes nothing. The version is absent where none was given and none is known to follow. */
export async function planUpgrade(
  session: Session,
  input: UpgradeInput,
  kubeconfig?: string,
): Promise<{ current: string; version?: string; components: ComponentPlan[] }> {
  const node = await openNode(session, { command: 'upgrade', kubeconfig });
  requireControlPlane(node, 'upgrade plan');
  const current = storedVersion(node);
  const version = input.upgrade.kubernetesVersion ?? (await nextVersion(session.host, current));
  if (!version) {
    printConfig(session, input, node.settings);
    return { current, components: [] };
  }
  const { plan } = await prepare(session, node, input, {
    version,
    stored: current,
    discardEdits: false,
    runs: () => true,
  });
  const { keptEdits } = report.summaryOf(filesOf(plan), [], plan.aim);
  report.showSummary(session, { changes: {}, keptEdits, restarts: [] });
  const api = await liveClient(session, node);
  enforceChecks(session, plan.aim.to, await checkControlPlanesReady(api));
  return { current, version, components: await planComponents(api, plan) };
}
