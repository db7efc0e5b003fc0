import { refused } from '../../model/failure.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ChangeCommand } from '../../state/journal.ts';
import type { NodeState } from '../../state/node-state.ts';

export function refuseUnfinishedReset({ status }: NodeState): void {
  if (status !== 'resetting') return;
  throw refused('reset-unfinished', 'A reset was started on this host and has not finished.', {
    remedies: [command('Finish it first:', 'nodeboot', 'reset')],
  });
}

/** Only the command that began a change may run until that change is complete. */
export function refuseUnfinishedChange({ journal }: Pick<NodeState, 'journal'>, own?: ChangeCommand): void {
  const { change } = journal.data;
  if (!change || change.command === own) return;
  // Its state is in the cluster and in `loaded`, and it may wait long for another node, so it gives way.
  if (change.command === 'secrets rotate-key') return journal.note((data) => delete data.change);
  throw refused(
    'change-unfinished',
    `The ${change.command} that was started at ${change.startedAt} has not finished.`,
    {
      remedies: [advice(`Run the same \`nodeboot ${change.command}\` again first.`)],
    },
  );
}
