// A restore that fails or is interrupted does not leave a working node stopped.
import { CriClient } from '../../cri/client.ts';
import { removeJobs } from '../../cri/run-once.ts';
import type { Host } from '../../host/host.ts';
import { openInitSystem } from '../../init-systems/detect.ts';
import { infoFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { NodeContext } from '../../node/context.ts';
import { KUBELET } from '../../node/kubelet/service.ts';
import { asFailure } from '../../pipeline/errors.ts';
import { discardStagedData } from './etcd-data.ts';
import type { RestoreInput } from './input.ts';

async function startKubelet(
  host: Host,
  { journal, settings, input: { attempt } }: NodeContext<RestoreInput>,
): Promise<void> {
  if (!attempt.stoppedKubelet) return;
  await (await openInitSystem(host, journal.data.initSystem)).start(KUBELET);
  attempt.stoppedKubelet = false;
  await removeJobs(new CriClient(host, settings.node.criSocket));
}

async function undo(host: Host, context: NodeContext<RestoreInput>): Promise<void> {
  const { journal } = context;
  const { attempt, copies, member } = context.input;
  // First, since the disk may be full.
  if (member) await discardStagedData(host.files, member);
  await copies.restoreFile();
  await startKubelet(host, context);
  await journal.record((data) => {
    data.change = attempt.earlierChange;
    if (!data.change) delete data.loaded;
  });
}

/** Tells what state the node is left in. */
export async function recover(context: NodeContext<RestoreInput>): Promise<Finding[]> {
  const { attempt, recoveryHost: host } = context.input;
  if (attempt.stage === 'checking' || attempt.stage === 'started') return [];
  const remedies = [advice('Mend the cause and run the command again.')];
  try {
    if (attempt.stage === 'preparing') {
      await undo(host, context);
      const undone = infoFinding('rolled-back', "The node's files, data and kubelet are as they were before this run.");
      const cause = 'An earlier restore is still unfinished, and may have left the kubelet stopped.';
      const isResumed = attempt.earlierChange?.command === 'restore';
      return [undone, ...(isResumed ? [warningFinding('change-unfinished', cause, { remedies })] : [])];
    }
    if (attempt.stage === 'swapped' && attempt.stoppedKubelet) {
      await startKubelet(host, context);
      return [
        warningFinding('change-unfinished', "The kubelet was started again, on the backup's data.", { remedies }),
      ];
    }
    return [warningFinding('kubelet-not-running', 'The kubelet and the control plane are stopped.', { remedies })];
  } catch (error) {
    const cause = `Going back failed too${attempt.stoppedKubelet ? ', and the kubelet is stopped' : ''}`;
    return [warningFinding('roll-back-failed', `${cause}: ${asFailure(error).message}`, { remedies })];
  }
}
