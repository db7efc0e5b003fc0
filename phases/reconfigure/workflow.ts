import { noteEncryption } from '../../src/lifecycle/encryption/rotate.ts';
import { underLease } from '../../src/lifecycle/lease.ts';
import type { PlanSummary } from '../../src/lifecycle/plan/report.ts';
import { followUpsOf, type FollowUpCommand } from '../../src/lifecycle/reconfigure/follow-up.ts';
import type { LoadedReconfigure } from '../../src/lifecycle/reconfigure/input.ts';
import {
  prepareReconfigure,
  type ReconfigureInput,
  type ReconfigureOptions,
} from '../../src/lifecycle/reconfigure/prepare.ts';
import { reversible, transact } from '../../src/lifecycle/transaction.ts';
import type { Difference } from '../../src/model/json.ts';
import { onControlPlane, type NodeContext } from '../../src/node/context.ts';
import type { Workflow } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { leafCertsPhase } from '../shared/certs.ts';
import { encryptionPhase } from '../shared/encryption.ts';
import { kubeletCertificateStep, unusedMaintenance } from '../shared/maintenance.ts';
import { podNetworkPhase } from '../shared/pod-network.ts';
import { rollControlPlanePhase } from '../shared/roll-control-plane.ts';
import { updateClusterPhase } from '../shared/update-cluster.ts';
import {
  addonPhase,
  encryptionKeyStep,
  keepalivedStep,
  kubeletStep,
  preflightStep,
  rescheduleStep,
  updateKubeconfigsPhase,
  verifyPhase,
  waitNodeStep,
} from './steps.ts';

export const reconfigureWorkflow: Workflow<NodeContext<ReconfigureInput>> = {
  command: 'reconfigure',
  phases: [
    preflightStep,
    reversible(onControlPlane(leafCertsPhase)),
    reversible(onControlPlane(encryptionKeyStep)),
    reversible(onControlPlane(keepalivedStep)),
    reversible(onControlPlane(updateKubeconfigsPhase)),
    reversible(kubeletStep),
    reversible(onControlPlane(rollControlPlanePhase)),
    reversible(onControlPlane(verifyPhase)),
    reversible(waitNodeStep),
    onControlPlane(updateClusterPhase),
    onControlPlane(addonPhase),
    podNetworkPhase(['addon/coredns']),
    onControlPlane(kubeletCertificateStep),
    onControlPlane(rescheduleStep),
    onControlPlane(encryptionPhase),
  ],
};

export async function runReconfigure(
  session: Session,
  loaded: LoadedReconfigure,
  options: ReconfigureOptions,
): Promise<PlanSummary & { differences: Difference[]; elsewhere: FollowUpCommand[] }> {
  const context = await prepareReconfigure(session, loaded, options);
  const { summary, differences, changesPodNetwork } = context.input;
  const omit = [
    ...(changesPodNetwork ? [] : ['pod-network']),
    ...(context.settings.nodeboot?.virtualAddress ? [] : ['virtual-address']),
    ...unusedMaintenance(context),
  ];
  await underLease(session, context.input, () => transact(session, reconfigureWorkflow, context, { omit }));
  await session.host.settle(() => noteEncryption(context));
  return { ...summary, differences, elsewhere: await followUpsOf(context, differences) };
}
