import { underLease } from '../../src/lifecycle/lease.ts';
import { summaryOfPlan, type PlanSummary } from '../../src/lifecycle/plan/report.ts';
import { reversible, transact } from '../../src/lifecycle/transaction.ts';
import {
  controlPlanesLeft,
  prepareUpgrade,
  type UpgradeInput,
  type UpgradeOptions,
} from '../../src/lifecycle/upgrade/prepare.ts';
import type { LoadedUpgrade } from '../../src/lifecycle/upgrade/settings.ts';
import { onControlPlane, type NodeContext } from '../../src/node/context.ts';
import { extend, nested, type Workflow } from '../../src/pipeline/phase.ts';
import { select, stepsToRun } from '../../src/pipeline/plan.ts';
import type { Session } from '../../src/state/session.ts';
import { downloadStep, imagesStep, onNode, programsStep, runtimeStep } from '../install/steps.ts';
import { rollControlPlanePhase } from '../shared/roll-control-plane.ts';
import { uploadConfigPhase } from '../shared/upload-config.ts';
import * as steps from './steps.ts';

const backupPhase = reversible(onControlPlane(steps.backupStep));

const controlPlanePhase = onControlPlane<UpgradeInput>({
  ...rollControlPlanePhase,
  isReversible: true,
  phases: [steps.certsStep, ...rollControlPlanePhase.phases],
});

const addonPhase = onControlPlane({
  name: 'addon',
  summary: 'Upgrade CoreDNS and kube-proxy',
  phases: [steps.addonStep('coredns', 'CoreDNS'), steps.addonStep('kube-proxy', 'kube-proxy')],
});

/** Before preflight, which pulls the images that are still missing. */
const fetchPhase = onNode<UpgradeInput>(
  nested({
    name: 'fetch',
    summary: 'Download the programs that nodeboot installed, or import the images of --bundle',
    isCheck: true,
    phases: [downloadStep, { ...imagesStep, after: ['download'] }],
  }),
);

const installPhase = onNode<UpgradeInput>(
  nested({
    name: 'install',
    summary: 'Replace the programs that nodeboot installed',
    phases: [{ ...programsStep, after: [] }, runtimeStep, steps.unpinStep],
  }),
);

const preflightStep = extend(steps.preflightStep, { after: ['fetch'] });

export const upgradeApplyWorkflow: Workflow<NodeContext<UpgradeInput>> = {
  command: 'upgrade apply',
  phases: [
    fetchPhase,
    preflightStep,
    backupPhase,
    controlPlanePhase,
    uploadConfigPhase,
    steps.kubeletConfigStep,
    steps.bootstrapTokenStep,
    addonPhase,
    steps.postUpgradeStep,
    installPhase,
    steps.kubeletRestartStep,
  ],
};

export const upgradeNodeWorkflow: Workflow<NodeContext<UpgradeInput>> = {
  command: 'upgrade node',
  phases: [
    fetchPhase,
    preflightStep,
    backupPhase,
    controlPlanePhase,
    steps.kubeletConfigStep,
    addonPhase,
    steps.postUpgradeStep,
    installPhase,
    steps.kubeletRestartStep,
  ],
};

export interface UpgradeResult extends PlanSummary {
  kubernetesVersion: string;
  backup?: string;
  /** The other control-plane nodes that still need the upgrade. Absent if the cluster could not be queried. */
  controlPlanesLeft?: string[];
  /** The version of the kubelet that is installed on this node. */
  kubeletVersion?: string;
  /** Whether nodeboot installed that kubelet, and so has upgraded it too. */
  ownsKubelet: boolean;
  /** Whether skipped phases left this API server or the stored version as it was, so that nothing may follow yet. */
  isPartial: boolean;
}

export async function runUpgrade(
  session: Session,
  step: 'apply' | 'node',
  loaded: LoadedUpgrade,
  options: UpgradeOptions,
): Promise<UpgradeResult> {
  const workflow = step === 'apply' ? upgradeApplyWorkflow : upgradeNodeWorkflow;
  const selection = select(workflow, options.phase, loaded.upgrade.skipPhases, loaded.origins);
  const phases = stepsToRun(workflow, selection).map(({ path }) => path);
  const context = await prepareUpgrade(session, loaded, { ...options, step, runs: (path) => phases.includes(path) });
  const { installs, ownsKubelet } = context.input;
  const omit = [
    ...(installs ? [] : ['fetch', 'install']),
    ...(step === 'node' || ownsKubelet ? [] : ['kubelet-restart']),
  ];
  const { change, node, plan, addons, postponedAddons, kubeletVersion, staysBehind, skipsDowngrade } = context.input;
  await underLease(session, context.input, () => transact(session, workflow, context, { ...selection, omit }));

  // Whether the addons are due depends on the other control planes, which may have moved since the plan was shown.
  const upgraded = addons.filter(({ live }) => !postponedAddons.has(live.metadata.name));
  const summary = summaryOfPlan(
    plan,
    upgraded,
    context.input.summary.restarts.filter((name) => name === 'kubelet'),
  );
  const { kubernetesVersion } = change.to.cluster;
  const left = await controlPlanesLeft(session, node, kubernetesVersion);
  const isStored =
    step === 'node' || phases.includes('upload-config/kubeadm') || node.storedVersion === kubernetesVersion;
  const isPartial = staysBehind || skipsDowngrade || !isStored;
  return {
    ...summary,
    kubernetesVersion,
    backup: change.backup,
    controlPlanesLeft: left,
    kubeletVersion,
    ownsKubelet,
    isPartial,
  };
}
