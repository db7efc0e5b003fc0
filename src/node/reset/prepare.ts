import type { ResetConfiguration } from '../../model/config.ts';
import { JOURNAL_FILE } from '../../model/paths.ts';
import { forgetCluster } from '../../state/journal.ts';
import { lockAndReadState } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import type { ResetContext, ResetOptions } from './context.ts';
import { checkPrivileges, refuseOuterRuntime } from './guards.ts';
import { listLeftovers } from './leftovers.ts';
import { resetQuestion } from './prompt.ts';
import { guardEtcd } from './quorum.ts';
import { findTarget } from './target.ts';

/** Determines what to remove, runs the safety checks, and asks for confirmation. It locks, but changes nothing. */
export async function prepareReset(
  session: Session,
  given: ResetConfiguration,
  options: ResetOptions,
  runs: string[],
): Promise<ResetContext> {
  const { host, progress, report, waiting } = session;
  const configuration = { ...given, ...(host.isPreview && { ignorePreflightErrors: ['all'] }) };
  const cleansUp = runs.includes('cleanup-node');
  const removesMember = runs.includes('remove-etcd-member') || options.phase === 'preflight';
  // Checked first, since only root can read the node's state.
  if (runs.includes('preflight')) checkPrivileges(session, configuration.ignorePreflightErrors);

  const { journal, node, status } = await lockAndReadState(session);
  const init = await session.initSystem(journal.data.initSystem);
  const found = { host, progress, report, waiting, init, journal, node, configuration, options };
  const context = { ...found, target: await findTarget(found) };
  // These two checks are outside the preflight phase, since that can be skipped.
  await refuseOuterRuntime(host, context.target.criSocket);
  if (cleansUp || removesMember) await guardEtcd(context, { removesMember });

  if (status === 'resetting') session.say('Resuming an unfinished reset.');
  // As in kubeadm, running a single phase needs no confirmation.
  if (!configuration.force && options.phase === undefined) {
    await session.confirm(cleansUp ? await resetQuestion(context, { removesMember }) : `Run ${runs.join(', ')}?`);
  }
  return context;
}

/** Clears the journal after `cleanup-node`, and lists the leftovers. */
export async function finishReset({ host, journal, target, options }: ResetContext): Promise<string[]> {
  // The files that `--fix` changed are kept, and so is the record of where their originals are.
  if (journal.data.files.length > 0) await journal.record(forgetCluster);
  else {
    await journal.delete();
    await host.files.remove(`${JOURNAL_FILE}.damaged`);
  }
  return listLeftovers(host, { ...target, networkCleaned: options.cleanupNetwork, files: journal.data.files });
}
