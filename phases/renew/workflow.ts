import {
  prepareRenew,
  prepareRenewInDirectory,
  renewedCertificates,
  type Renewed,
  type RenewInput,
  type RenewRequest,
} from '../../src/lifecycle/renew/prepare.ts';
import { transact, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import { onControlPlane, type NodeContext } from '../../src/node/context.ts';
import { extend } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { renewCertsStep } from '../shared/certs.ts';
import { kubeletStep, preflightStep, restartPhase, verifyStep } from './steps.ts';

const isReversible = true;

export const renewWorkflow: ChangeWorkflow<NodeContext<RenewInput>> = {
  command: 'certs renew',
  phases: [
    preflightStep,
    extend(onControlPlane(renewCertsStep), { isReversible }),
    extend(kubeletStep, { isReversible }),
    extend(onControlPlane(restartPhase), { isReversible }),
    extend(verifyStep, { isReversible }),
  ],
};

export async function runRenew(session: Session, request: RenewRequest): Promise<Renewed[]> {
  const inDirectory = await prepareRenewInDirectory(session, request);
  if (inDirectory) {
    // Nothing runs from these files, so nothing is restarted.
    await session.run({ ...renewWorkflow, phases: [renewCertsStep] }, inDirectory.context);
    return renewedCertificates(session.host, inDirectory.context.settings, inDirectory.due);
  }
  const context = await prepareRenew(session, request);
  if (!context) return [];
  await transact(session, renewWorkflow, context);
  return renewedCertificates(session.host, context.settings, context.input.due, context.input.kubeletCertPath);
}
