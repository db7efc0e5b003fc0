// Every change to a running node records its intent, keeps copies, and finishes, rolls back or resumes.
import { CriClient } from '../cri/client.ts';
import { POD_UID_LABEL } from '../cri/types.ts';
import type { Context } from '../host/context.ts';
import type { NodeSettings } from '../model/config.ts';
import type { Finding } from '../model/finding.ts';
import { withMaintenanceOf } from '../model/maintenance.ts';
import { PREVIOUS_FILES_DIR, STATIC_PODS } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import type { NodeContext } from '../node/context.ts';
import { changeableFiles, pruneCopies, stampOf } from '../node/copies.ts';
import { hashInputs, runningContainers, unknownInputs } from '../node/loaded-inputs.ts';
import type { Phase, Workflow } from '../pipeline/phase.ts';
import { covers, type Selection } from '../pipeline/plan.ts';
import { ROUTINE_COMMANDS, type ChangeRecord, type NodeJournal } from '../state/journal.ts';
import { caFingerprint, caOnDisk } from '../state/node-state.ts';
import { runAfterChecks } from '../state/run-after-checks.ts';
import type { Session } from '../state/session.ts';
import type { ChangeInput } from './input.ts';
import type { OpenNode } from './open-node.ts';
import { refuseIfEdited } from './plan/apply.ts';
import { effectiveSettings, filesOf, type Plan } from './plan/plan.ts';
import { archiveChanged, copiesName, keepPrevious } from './previous-files.ts';
import { rollBack } from './rollback.ts';

/** Its phases run one at a time, in order. The `reversible` ones come first; after them there is no rollback. */
export interface ChangeWorkflow<C> extends Workflow<C> {
  /** For a change that stops the node: starts it again after a failure or an interruption, and reports its state. */
  recover?(context: C): Promise<Finding[]>;
}

export function reversible<C>(phase: Phase<C>): Phase<C> {
  return { ...phase, isReversible: true };
}

export interface ChangeIntent extends Pick<ChangeRecord, 'command' | 'from' | 'to' | 'given' | 'discardEdits'> {
  /** The files to copy for a rollback. */
  files?: string[];
  /** False if the node is already broken, so that there is no working state to roll back to. */
  canRollBack: boolean;
}

/** The journal record of a change: a new one, or that of the unfinished attempt which this run resumes. */
export async function describeChange(
  session: Session,
  journal: NodeJournal,
  { files, canRollBack, ...intent }: ChangeIntent,
): Promise<ChangeRecord> {
  const earlier = journal.data.change;
  if (earlier?.command === intent.command) {
    session.say(`Resuming the ${earlier.command} that started at ${earlier.startedAt}.`);
    return { ...earlier, ...intent, from: earlier.from };
  }
  return {
    ...intent,
    startedAt: new Date(session.host.clock.now()).toISOString(),
    previous: files && { files, podUids: await podUids(session, intent.from) },
    forwardOnly: !canRollBack || undefined,
  };
}

/** `describeChange` for a change that applies a plan. */
export function describePlan(
  session: Session,
  { journal }: OpenNode,
  plan: Plan,
  intent: Pick<ChangeIntent, 'command' | 'from' | 'given' | 'canRollBack'>,
): Promise<ChangeRecord> {
  const { to, discardEdits } = plan.target;
  return describeChange(session, journal, {
    ...intent,
    to,
    discardEdits,
    files: changeableFiles(effectiveSettings(plan)),
  });
}

/** A rollback uses these only to avoid restarting a pod that never terminated, so a failed read is ignored. */
async function podUids({ host }: Context, { node }: NodeSettings): Promise<Record<string, string | undefined>> {
  const cri = new CriClient(host, node.criSocket);
  const uids = STATIC_PODS.map(async (name) => {
    const running = await attemptRead(() => runningContainers(cri, name));
    return [name, running.value?.[0]?.labels[POD_UID_LABEL]] as const;
  });
  return Object.fromEntries(await Promise.all(uids));
}

async function begin({ host, journal, input: { change, plan } }: NodeContext<ChangeInput>): Promise<void> {
  // A file may have been edited while the prompt waited for an answer.
  for (const file of plan ? filesOf(plan) : []) await refuseIfEdited(host.files, file);
  const { change: earlier, loaded, kubeletRestartDue } = journal.data;
  if (change.previous && !earlier) await keepPrevious(host.files, change.previous.files);
  if (change.previous && earlier && change.discardEdits) {
    await archiveChanged(host.files, change.previous.files, copiesName('discard-edits', host.clock.now()), 'current');
  }
  const fingerprint = caFingerprint(await caOnDisk(host, change.to.cluster.certificatesDir));
  // If an earlier run recorded no hashes, it is unknown which components it restarted.
  const inputs =
    !loaded && (earlier ?? kubeletRestartDue) ? unknownInputs(change.to) : await hashInputs(host, change.to);
  await journal.record((data) => {
    Object.assign(data, { change, caFingerprint: data.caFingerprint ?? fingerprint, loaded: { ...inputs, ...loaded } });
    delete data.kubeletRestartDue;
  });
}

async function finish(
  context: NodeContext<ChangeInput>,
  outcome: 'applied' | 'rolled-back' | 'abandoned',
): Promise<void> {
  const { host, journal } = context;
  const { change } = context.input;
  const name = copiesName(change.command, change.startedAt);
  if (change.previous && !host.isPreview) await archiveChanged(host.files, change.previous.files, name, 'previous');
  await journal.record((data) => {
    delete data.change;
    if (outcome !== 'abandoned') delete data.loaded;
    // A renewal has no settings of its own, and may have known the node's only in part.
    if (outcome !== 'applied' || ROUTINE_COMMANDS.includes(change.command)) return;
    data.settings = change.command === 'upgrade' ? withMaintenanceOf(data.settings, change.to) : change.to;
    data.generated = {
      ...context.input.plan?.skipped,
      ...(change.command !== 'restore' && data.generated),
      ...change.generated,
    };
  });
  await host.files.remove(PREVIOUS_FILES_DIR);
  await pruneCopies(host.files, stampOf(change.startedAt));
}

/** The phase that covers this run and the unfinished one. Undefined if only the whole command does. */
function phaseOfAllAttempts(
  { journal, resuming, input }: NodeContext<ChangeInput>,
  { only, skip = [] }: Selection,
): string | undefined {
  if (!resuming || only === undefined) return only;
  const { phase, to } = journal.data.change ?? {};
  if (phase === undefined || to?.cluster.kubernetesVersion !== input.change.to.cluster.kubernetesVersion)
    return undefined;
  if (covers(only, phase)) return skip.some((name) => covers(name, phase)) ? phase : only;
  return covers(phase, only) ? phase : undefined;
}

export async function transact<C extends NodeContext<ChangeInput>>(
  session: Session,
  workflow: ChangeWorkflow<C>,
  context: C,
  selection: Selection = {},
): Promise<void> {
  const { journal } = context;
  const { change } = context.input;
  const isSameCommand = workflow.command.startsWith(change.command);
  if (isSameCommand) change.phase = phaseOfAllAttempts(context, selection);
  // An unfinished change stays unfinished after only a part of it, or after a renewal that unblocks it.
  const staysUnfinished = !isSameCommand || change.phase !== selection.only;

  // The rollback runs inside the phase, since a failed phase aborts all further host operations.
  const fail = async (own: C, error: unknown, isReversible = false): Promise<never> => {
    if (own.host.signal.aborted || !isSameCommand) throw error;
    const canRollBack = isReversible && change.previous && !change.forwardOnly;
    const { rolledBack, failure } = canRollBack ? await rollBack(own, error) : { rolledBack: false, failure: error };
    if (rolledBack) await finish(own, 'rolled-back');
    // Another command may be needed to repair the fault, and an unfinished renewal would block it.
    else if (ROUTINE_COMMANDS.includes(change.command)) await finish(own, 'abandoned');
    throw failure;
  };

  const hasBegun = await runAfterChecks(session, workflow, context, {
    selection: { ...selection, serial: true },
    begin,
    async around(own, run, { isReversible }) {
      // From here on the change is visible to the cluster, so a later attempt must not roll it back either.
      if (!isReversible && !change.forwardOnly) await journal.record(() => (change.forwardOnly = true));
      return run(own).catch((error: unknown) => fail(own, error, isReversible));
    },
    async onFailure() {
      if (!session.host.isPreview) (await workflow.recover?.(context))?.forEach(session.report);
    },
  });
  if (hasBegun && !staysUnfinished) await finish(context, 'applied');
}
