import { onControlPlane } from '../../src/lifecycle/context.ts';
import { refuseOutdatedPlan } from '../../src/lifecycle/plan/apply.ts';
import { reversible, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import { rollSteps } from '../shared/roll-control-plane.ts';
import { uploadConfigPhase } from '../shared/upload-config.ts';
import * as steps from './steps.ts';
import type { UpgradeContext } from './steps.ts';

const backupPhase = onControlPlane<UpgradeContext>(steps.backupStep);

const controlPlanePhase = onControlPlane<UpgradeContext>({
  name: 'control-plane',
  summary: 'Replace the static pods one at a time, and put them back if one fails',
  phases: [steps.renewalStep, ...rollSteps],
});

const addonPhase = onControlPlane<UpgradeContext>({
  name: 'addon',
  summary: 'Upgrade CoreDNS and kube-proxy',
  phases: [steps.addonStep('coredns', 'CoreDNS'), steps.addonStep('kube-proxy', 'kube-proxy')],
});

export const upgradeApplyWorkflow: ChangeWorkflow<UpgradeContext> = {
  command: 'upgrade apply',
  phases: [
    steps.preflightStep,
    reversible(backupPhase),
    reversible(controlPlanePhase),
    uploadConfigPhase,
    steps.kubeletConfigStep,
    steps.bootstrapTokenStep,
    addonPhase,
    steps.postUpgradeStep,
  ],
  recheck: refuseOutdatedPlan,
};

export const upgradeNodeWorkflow: ChangeWorkflow<UpgradeContext> = {
  command: 'upgrade node',
  phases: [
    steps.preflightStep,
    reversible(backupPhase),
    reversible(controlPlanePhase),
    steps.kubeletConfigStep,
    addonPhase,
    steps.postUpgradeStep,
    steps.kubeletRestartStep,
  ],
  recheck: refuseOutdatedPlan,
};
