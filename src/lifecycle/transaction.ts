// Upgrade, reconfigure, renew and restore: each records its intent, keeps copies, and finishes, rolls back or resumes.
import { CriClient } from '../cri/client.ts';
import { POD_UID_LABEL } from '../cri/types.ts';
import type { Context } from '../host/context.ts';
import type { NodeSettings } from '../model/config.ts';
import type { Finding } from '../model/finding.ts';
import { PREVIOUS_FILES_DIR, STATIC_PODS } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import type { NodeContext } from '../node/context.ts';
import { pruneCopies, stampOf } from '../node/copies.ts';
import { hashInputs, runningContainers, unknownInputs } from '../node/loaded-inputs.ts';
import type { Workflow } from '../pipeline/phase.ts';
import type { Selection } from '../pipeline/plan.ts';
import type { ChangeRecord, NodeJournal } from '../state/journal.ts';
import { caFingerprint, caOnDisk } from '../state/node-state.ts';
import { runAfterChecks } from '../state/run-after-checks.ts';
import type { Session } from '../state/session.ts';
import type { ChangeInput } from './input.ts';
import { archivePresent, archivePrevious, copiesName, keepPrevious } from './previous-files.ts';
import { rollBack } from './rollback.ts';

/**
 * Its phases run one at a time, in the order in which they are listed. Those that are `isReversible` come first, and
 * the rest only go forward.
 */
export interface ChangeWorkflow<C> extends Workflow<C> {
  /** What must still hold when the first change is made, since the user may have taken long to answer. */
  recheck?(context: C): Promise<void>;
  /** For a change that stops the node: starts it again after a failure or an interruption, and reports its state. */
  recover?(context: C): Promise<Finding[]>;
}

export interface ChangeIntent extends Pick<ChangeRecord, 'command' | 'from' | 'to' | 'given' | 'discardEdits'> {
  /** The files of which copies are kept. */
  files?: string[];
  /** False where the node does not work, so that there is nothing to go back to. */
  canRollBack: boolean;
}

/** The record of a change: a new one, or that of the attempt which this one goes on from. */
export async function describeChange(
  session: Session,
  journal: NodeJournal,
  { files, canRollBack, ...intent }: ChangeIntent,
): Promise<ChangeRecord> {
  const earlier = journal.data.change;
  if (earlier?.command === intent.command) {
    session.say(`Resuming the ${earlier.command} of ${earlier.startedAt}.`);
    return { ...earlier, ...intent, from: earlier.from };
  }
  return {
    ...intent,
    startedAt: new Date(session.host.clock.now()).toISOString(),
    previous: files && { files, podUids: await podUids(session, intent.from) },
    forwardOnly: !canRollBack || undefined,
  };
}

/** They only spare a rollback the restart of a pod that never ended, so it can do without them. */
async function podUids({ host }: Context, { node }: NodeSettings): Promise<Record<string, string | undefined>> {
  const cri = new CriClient(host, node.criSocket);
  const uids = STATIC_PODS.map(async (name) => {
    const running = await attemptRead(() => runningContainers(cri, name));
    return [name, running.value?.[0]?.labels[POD_UID_LABEL]] as const;
  });
  return Object.fromEntries(await Promise.all(uids));
}

async function begin({ host, journal, input: { change } }: NodeContext<ChangeInput>): Promise<void> {
  const { change: earlier, loaded, kubeletRestartDue } = journal.data;
  if (change.previous && !earlier) await keepPrevious(host.files, change.previous.files);
  if (change.previous && earlier && change.discardEdits) {
    await archivePresent(host.files, change.previous.files, copiesName('discard-edits', host.clock.now()));
  }
  const fingerprint = caFingerprint(await caOnDisk(host, change.to.cluster.certificatesDir));
  // A run that left no hashes does not tell what it had restarted.
  const inputs =
    !loaded && (earlier ?? kubeletRestartDue) ? unknownInputs(change.to) : await hashInputs(host, change.to);
  await journal.record((data) => {
    Object.assign(data, { change, caFingerprint: data.caFingerprint ?? fingerprint, loaded: { ...inputs, ...loaded } });
    delete data.kubeletRestartDue;
  });
}

async function end(context: NodeContext<ChangeInput>, outcome: 'applied' | 'rolled-back' | 'abandoned'): Promise<void> {
  const { host, journal } = context;
  const { change } = context.input;
  const name = copiesName(change.command, change.startedAt);
  if (change.previous && !host.isPreview) await archivePrevious(host.files, change.previous.files, name);
  await journal.record((data) => {
    delete data.change;
    if (outcome !== 'abandoned') delete data.loaded;
    // A renewal has no settings of its own, and may have known the node's only in part.
    if (outcome !== 'applied' || change.command === 'certs renew') return;
    data.settings = change.to;
    data.generated = {
      ...context.input.plan?.left,
      ...(change.command !== 'restore' && data.generated),
      ...change.generated,
    };
  });
  await host.files.remove(PREVIOUS_FILES_DIR);
  await pruneCopies(host.files, stampOf(change.startedAt));
}

export async function transact<C extends NodeContext<ChangeInput>>(
  session: Session,
  workflow: ChangeWorkflow<C>,
  context: C,
  selection: Selection = {},
): Promise<void> {
  const { journal } = context;
  const { change } = context.input;
  // One phase of an unfinished change, or a renewal without which that cannot go on, leaves it unfinished.
  const isOwn = workflow.command.startsWith(change.command);
  const isPartOfMore = !isOwn || (selection.only !== undefined && context.resuming);

  // It is rolled back from within the phase, since a failed phase stops the host.
  const fail = async (own: C, error: unknown, isReversible = false): Promise<never> => {
    if (own.host.signal.aborted || !isOwn) throw error;
    const canRollBack = isReversible && change.previous && !change.forwardOnly;
    const { rolledBack, failure } = canRollBack ? await rollBack(own, error) : { rolledBack: false, failure: error };
    if (rolledBack) await end(own, 'rolled-back');
    // The fault may be for another command to repair, which an unfinished renewal would refuse.
    else if (change.command === 'certs renew') await end(own, 'abandoned');
    throw failure;
  };

  const hasBegun = await runAfterChecks(session, workflow, context, {
    selection: { ...selection, serial: true },
    async begin(own) {
      await workflow.recheck?.(own);
      await begin(own);
    },
    async around(own, run, { isReversible }) {
      // From here on the cluster sees the change, so no later attempt may take it back either.
      if (!isReversible && !change.forwardOnly) await journal.record(() => (change.forwardOnly = true));
      return run(own).catch((error: unknown) => fail(own, error, isReversible));
    },
    async onFailure() {
      if (!session.host.isPreview) (await workflow.recover?.(context))?.forEach(session.report);
    },
  });
  if (hasBegun && !isPartOfMore) await end(context, 'applied');
}
