import { refuseOutdatedPlan } from '../../src/lifecycle/plan/apply.ts';
import type { PlanSummary } from '../../src/lifecycle/plan/report.ts';
import { followUpsOf, type FollowUpCommand } from '../../src/lifecycle/reconfigure/follow-up.ts';
import type { LoadedReconfigure } from '../../src/lifecycle/reconfigure/input.ts';
import {
  prepareReconfigure,
  type ReconfigureInput,
  type ReconfigureOptions,
} from '../../src/lifecycle/reconfigure/prepare.ts';
import { transact, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import type { Difference } from '../../src/model/json.ts';
import { onControlPlane, type NodeContext } from '../../src/node/context.ts';
import { extend } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { leafCertsPhase } from '../shared/certs.ts';
import { rollControlPlanePhase } from '../shared/roll-control-plane.ts';
import { updateClusterPhase } from '../shared/update-cluster.ts';
import { addonPhase, kubeletStep, preflightStep, updateKubeconfigsPhase, verifyPhase, waitNodeStep } from './steps.ts';

const isReversible = true;

export const reconfigureWorkflow: ChangeWorkflow<NodeContext<ReconfigureInput>> = {
  command: 'reconfigure',
  phases: [
    preflightStep,
    extend(onControlPlane(leafCertsPhase), { isReversible }),
    extend(onControlPlane(updateKubeconfigsPhase), { isReversible }),
    extend(kubeletStep, { isReversible }),
    extend(onControlPlane(rollControlPlanePhase), { isReversible }),
    extend(onControlPlane(verifyPhase), { isReversible }),
    extend(waitNodeStep, { isReversible }),
    onControlPlane(updateClusterPhase),
    onControlPlane(addonPhase),
  ],
  recheck: refuseOutdatedPlan,
};

export interface ReconfigureResult extends PlanSummary {
  differences: Difference[];
  elsewhere: FollowUpCommand[];
}

export async function runReconfigure(
  session: Session,
  loaded: LoadedReconfigure,
  options: ReconfigureOptions,
): Promise<ReconfigureResult> {
  const { context, summary, differences } = await prepareReconfigure(session, loaded, options);
  await transact(session, reconfigureWorkflow, context);
  return { ...summary, differences, elsewhere: await followUpsOf(context, differences) };
}
