// A restore that fails or is interrupted does not leave a working node stopped.
import { CriClient } from '../../cri/client.ts';
import { removeJobs } from '../../cri/run-once.ts';
import { openInitSystem } from '../../init-systems/detect.ts';
import { infoFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { NodeContext } from '../../node/context.ts';
import { KUBELET } from '../../node/kubelet/service.ts';
import { asFailure } from '../../pipeline/errors.ts';
import { stagingDir } from './etcd-data.ts';
import type { RestoreInput } from './input.ts';

async function startKubelet({ journal, settings, input }: NodeContext<RestoreInput>): Promise<void> {
  const { attempt, recoveryHost: host } = input;
  if (!attempt.stoppedKubelet) return;
  await (await openInitSystem(host, journal.data.initSystem)).start(KUBELET);
  attempt.stoppedKubelet = false;
  await removeJobs(new CriClient(host, settings.node.criSocket));
}

async function rollBack(context: NodeContext<RestoreInput>): Promise<void> {
  const { attempt, copies, member, recoveryHost } = context.input;
  // First, since the disk may be full.
  if (member) await recoveryHost.files.remove(stagingDir(member));
  await copies.rollBack();
  await startKubelet(context);
  await context.journal.record((data) => {
    data.change = attempt.earlierChange;
    if (!data.change) delete data.loaded;
  });
}

/** Rolls back or restarts what it can, and reports the node's state. */
export async function recover(context: NodeContext<RestoreInput>): Promise<Finding[]> {
  const { attempt } = context.input;
  if (attempt.stage === 'checking' || attempt.stage === 'started') return [];
  const remedies = [advice('Fix the cause and run the command again.')];
  try {
    if (attempt.stage === 'preparing') {
      await rollBack(context);
      const undone = infoFinding('rolled-back', "The node's files, etcd data and kubelet were rolled back.");
      const cause = 'An earlier restore is still unfinished, and may have left the kubelet stopped.';
      const isResumed = attempt.earlierChange?.command === 'restore';
      return [undone, ...(isResumed ? [warningFinding('change-unfinished', cause, { remedies })] : [])];
    }
    if (attempt.stage === 'swapped' && attempt.stoppedKubelet) {
      await startKubelet(context);
      const cause = "The restore is unfinished. The kubelet was started again, with the backup's data.";
      return [warningFinding('change-unfinished', cause, { remedies })];
    }
    return [warningFinding('kubelet-not-running', 'The kubelet and the control plane are stopped.', { remedies })];
  } catch (error) {
    const cause = `The rollback also failed${attempt.stoppedKubelet ? ', and the kubelet is stopped' : ''}`;
    return [warningFinding('roll-back-failed', `${cause}: ${asFailure(error).message}`, { remedies })];
  }
}
