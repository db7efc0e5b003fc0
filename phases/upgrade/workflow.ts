import { refuseOutdatedPlan } from '../../src/lifecycle/plan/apply.ts';
import type { PlanSummary } from '../../src/lifecycle/plan/report.ts';
import { transact, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import {
  controlPlanesLeft,
  prepareUpgrade,
  type UpgradeInput,
  type UpgradeOptions,
} from '../../src/lifecycle/upgrade/prepare.ts';
import type { LoadedUpgrade } from '../../src/lifecycle/upgrade/settings.ts';
import { onControlPlane, type NodeContext } from '../../src/node/context.ts';
import { extend } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { rollControlPlanePhase } from '../shared/roll-control-plane.ts';
import { uploadConfigPhase } from '../shared/upload-config.ts';
import * as steps from './steps.ts';

const backupPhase = extend(onControlPlane(steps.backupStep), { isReversible: true });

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

export const upgradeApplyWorkflow: ChangeWorkflow<NodeContext<UpgradeInput>> = {
  command: 'upgrade apply',
  phases: [
    steps.preflightStep,
    backupPhase,
    controlPlanePhase,
    uploadConfigPhase,
    steps.kubeletConfigStep,
    steps.bootstrapTokenStep,
    addonPhase,
    steps.postUpgradeStep,
  ],
  recheck: refuseOutdatedPlan,
};

export const upgradeNodeWorkflow: ChangeWorkflow<NodeContext<UpgradeInput>> = {
  command: 'upgrade node',
  phases: [
    steps.preflightStep,
    backupPhase,
    controlPlanePhase,
    steps.kubeletConfigStep,
    addonPhase,
    steps.postUpgradeStep,
    steps.kubeletRestartStep,
  ],
  recheck: refuseOutdatedPlan,
};

export interface UpgradeResult extends PlanSummary {
  kubernetesVersion: string;
  backup?: string;
  /** The other control planes that are still to be upgraded. Absent where the cluster could not be asked. */
  controlPlanesLeft?: string[];
  /** The version of the kubelet that is installed on this node. */
  kubeletVersion?: string;
}

export async function runUpgrade(
  session: Session,
  step: 'apply' | 'node',
  loaded: LoadedUpgrade,
  options: UpgradeOptions,
): Promise<UpgradeResult> {
  const workflow = step === 'apply' ? upgradeApplyWorkflow : upgradeNodeWorkflow;
  const { context, selection, summary, kubeletVersion } = await prepareUpgrade(session, workflow, loaded, options);
  await transact(session, workflow, context, selection);

  const { change, node } = context.input;
  const { kubernetesVersion } = change.to.cluster;
  const left = await controlPlanesLeft(session, node, kubernetesVersion);
  return { ...summary, kubernetesVersion, backup: change.backup, controlPlanesLeft: left, kubeletVersion };
}
