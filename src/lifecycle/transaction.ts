// Upgrade, reconfigure, renew and restore: each records its intent, keeps copies, and finishes, rolls back or resumes.
import { CriClient } from '../cri/client.ts';
import { POD_UID_LABEL } from '../cri/types.ts';
import type { Context, Observer } from '../host/context.ts';
import type { NodeSettings } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { PREVIOUS_FILES_DIR, STATIC_PODS } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { pruneCopies, stampOf } from '../node/copies.ts';
import { hashInputs, runningContainers, unknownInputs } from '../node/loaded-inputs.ts';
import { wrapped, type Phase, type Workflow } from '../pipeline/phase.ts';
import type { Selection } from '../pipeline/plan.ts';
import type { ChangeRecord, NodeJournal } from '../state/journal.ts';
import { caFingerprint, caOnDisk } from '../state/node-state.ts';
import type { Session } from '../state/session.ts';
import type { ChangeContext } from './context.ts';
import { archivePresent, archivePrevious, copiesName, keepPrevious } from './previous-files.ts';
import { rollBack } from './rollback.ts';

/** A failure of a `reversible` phase rolls the change back. The others come after those, and only go forward. */
export type ChangePhase<C> = Phase<C> & { reversible?: true };

/** Its phases run one at a time, in the order in which they are listed. */
export interface ChangeWorkflow<C> extends Workflow<C> {
  phases: ChangePhase<C>[];
  /** What has to hold still when the first change is made, since the user may have been long in answering. */
  recheck?(context: C & Observer): Promise<void>;
  /** For a change that stops the node: starts it again after a failure or an interruption, and tells how it is left. */
  recover?(context: C): Promise<Finding[]>;
}

export function reversible<C>(phase: Phase<C>): ChangePhase<C> {
  return { ...phase, reversible: true };
}

export interface Intent extends Pick<ChangeRecord, 'command' | 'from' | 'to' | 'given' | 'discardEdits'> {
  /** The files of which copies are kept. */
  files?: string[];
  /** False where the node does not work, so that there is nothing to go back to. */
  canRollBack: boolean;
}

/** The record of a change: a new one, or that of the attempt which this one goes on from. */
export async function describeChange(
  session: Session,
  journal: NodeJournal,
  { files, canRollBack, ...intent }: Intent,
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

async function begin({ host, journal, change }: ChangeContext): Promise<void> {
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

async function end(session: Session, context: ChangeContext, outcome: 'applied' | 'undone' | 'left'): Promise<void> {
  const { host, journal, change } = context;
  const name = copiesName(change.command, change.startedAt);
  if (change.previous && !session.host.isPreview) await archivePrevious(host.files, change.previous.files, name);
  await journal.record((data) => {
    delete data.change;
    if (outcome !== 'left') delete data.loaded;
    // A renewal has no settings of its own, and may have known the node's only in part.
    if (outcome !== 'applied' || change.command === 'certs renew') return;
    data.settings = change.to;
    data.generated = {
      ...context.plan?.left,
      ...(change.command !== 'restore' && data.generated),
      ...change.generated,
    };
  });
  await host.files.remove(PREVIOUS_FILES_DIR);
  await pruneCopies(host.files, stampOf(change.startedAt));
}

/** Nothing is recorded until preflight has passed. */
export async function transact<C extends ChangeContext>(
  session: Session,
  workflow: ChangeWorkflow<C>,
  context: C,
  selection: Selection = {},
): Promise<void> {
  const { journal, change } = context;
  // One phase of an unfinished change, or a renewal without which that cannot go on, leaves it unfinished.
  const isOwn = workflow.command.startsWith(change.command);
  const isPartOfMore = !isOwn || (selection.only !== undefined && context.resuming);
  let hasBegun = false;

  const onFailure = async (context: C & Observer, error: unknown, isReversible: boolean): Promise<never> => {
    if (context.host.signal.aborted || !isOwn) throw error;
    const canRollBack = isReversible && change.previous && !change.forwardOnly;
    const { rolledBack, failure } = canRollBack
      ? await rollBack(context, error)
      : { rolledBack: false, failure: error };
    if (rolledBack) await end(session, context, 'undone');
    // What ails the node may be for another command to repair, which an unfinished renewal would refuse.
    else if (change.command === 'certs renew') await end(session, context, 'left');
    throw failure;
  };
  // It is undone from within the phase, since a failed phase stops the host.
  const guarded = (phase: ChangePhase<C>): Phase<C> =>
    wrapped<C, C>(phase, async (context, run) => {
      if (!hasBegun) {
        await workflow.recheck?.(context);
        await begin(context);
        hasBegun = true;
      }
      // From here on the cluster hears of the change, so that no later attempt may take it back either.
      if (!phase.reversible && !change.forwardOnly) await journal.record(() => (change.forwardOnly = true));
      return run(context).catch((error: unknown) => onFailure(context, error, phase.reversible === true));
    });
  const phases = workflow.phases.map((phase) => (phase.name === 'preflight' ? phase : guarded(phase)));

  session.offerResume();
  await session.run({ ...workflow, phases }, context, { ...selection, serial: true }).catch(async (error: unknown) => {
    if (!session.host.isPreview) (await workflow.recover?.(context))?.forEach(session.report);
    // The other statuses promise that nothing was touched.
    throw hasBegun && error instanceof Failure ? new Failure('failed', error.findings) : error;
  });
  if (hasBegun && !isPartOfMore) await end(session, context, 'applied');
}
