import { STAGES } from '../../src/kube/keyring.ts';
import * as rotation from '../../src/lifecycle/encryption/rotate.ts';
import { beginRotation } from '../../src/lifecycle/encryption/stages.ts';
import { requireKubelet } from '../../src/lifecycle/kubelet.ts';
import { underLease } from '../../src/lifecycle/lease.ts';
import { requireHealthyPeers } from '../../src/lifecycle/peer-health.ts';
import { transact } from '../../src/lifecycle/transaction.ts';
import { unchanged } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import type { Step, Workflow } from '../../src/pipeline/phase.ts';
import type { EncryptionProgress } from '../../src/state/encryption.ts';
import type { Session } from '../../src/state/session.ts';
import { loadKeysStep, stageSteps } from '../shared/encryption.ts';

type RotateContext = ControlPlaneContext<rotation.RotateInput>;

const preflightStep: Step<RotateContext> = {
  name: 'preflight',
  summary: 'Check that the other API servers can serve while this one restarts',
  isCheck: true,
  async run(context) {
    await requireKubelet(context);
    await requireHealthyPeers(context, await context.api(), context.settings, ['kube-apiserver']);
    return unchanged();
  },
};

const generateKeyStep: Step<RotateContext> = {
  name: 'generate-key',
  summary: 'Generate a key, and store it for the other control planes',
  run: beginRotation,
};

export const rotateKeyWorkflow: Workflow<RotateContext> = {
  command: 'secrets rotate-key',
  phases: [preflightStep, loadKeysStep, generateKeyStep, ...stageSteps],
};

export async function runRotateKey(
  session: Session,
  options: { resume: boolean; wait: boolean },
): Promise<EncryptionProgress> {
  const prepared = await rotation.prepareRotation(session, options);
  for (let omit = prepared.begins ? [] : ['generate-key']; ;) {
    const context = await rotation.turnContext(session, prepared);
    await underLease(session, context.input, () => transact(session, rotateKeyWorkflow, context, { omit }));
    const left = await rotation.progressOf(context);
    if (left.stage === 'done' || !options.wait || session.host.isPreview) return left;
    await rotation.waitForTurn(context, left);
    const progress = await rotation.progressOf(context);
    if (progress.stage === 'done') return progress;
    omit = ['load-keys', 'generate-key', ...STAGES.slice(0, STAGES.indexOf(progress.stage))];
  }
}
