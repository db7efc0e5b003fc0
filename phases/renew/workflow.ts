import { underLease } from '../../src/lifecycle/lease.ts';
import {
  prepareRenew,
  prepareRenewInDirectory,
  renewedCertificates,
  type Renewed,
  type RenewInput,
  type RenewRequest,
} from '../../src/lifecycle/renew/prepare.ts';
import { reversible, transact } from '../../src/lifecycle/transaction.ts';
import { onControlPlane, type NodeContext } from '../../src/node/context.ts';
import type { Workflow } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { renewCertsStep } from '../shared/certs.ts';
import { kubeletStep, preflightStep, restartPhase, signStep, verifyStep } from './steps.ts';

export const renewWorkflow: Workflow<NodeContext<RenewInput>> = {
  command: 'certs renew',
  phases: [
    preflightStep,
    reversible(onControlPlane(signStep)),
    reversible(kubeletStep),
    reversible(onControlPlane(restartPhase)),
    reversible(verifyStep),
  ],
};

export async function runRenew(session: Session, request: RenewRequest): Promise<Renewed[]> {
  const inDirectory = await prepareRenewInDirectory(session, request);
  if (inDirectory) {
    // No component uses these files, so none is restarted.
    await session.run({ ...renewWorkflow, phases: [renewCertsStep] }, inDirectory.context);
    return renewedCertificates(inDirectory.context, inDirectory);
  }
  const context = await prepareRenew(session, request);
  if (!context) return [];
  await underLease(session, context.input, () => transact(session, renewWorkflow, context));
  return renewedCertificates(context, context.input);
}
