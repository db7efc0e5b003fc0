import { CriClient } from '../cri/client.ts';
import { POD_UID_LABEL } from '../cri/types.ts';
import type { Workplace } from '../host/wait.ts';
import type { NodeSettings } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import { PREVIOUS_FILES_DIR, STATIC_PODS } from '../model/paths.ts';
import { ifAnswered } from '../node/current-settings.ts';
import type { ChangeCommand, ChangeRecord, NodeJournal } from '../node/journal.ts';
import type { Session } from '../node/session.ts';
import { caFingerprint, caOnDisk } from '../node/set-up/stock.ts';
import { runningContainers } from '../node/stale-pods.ts';
import { wrapped, type Phase, type Workflow } from '../pipeline/phase.ts';
import type { Selection } from '../pipeline/plan.ts';
import type { ChangeContext } from './context.ts';
import { changeableFiles, keepPrevious } from './previous-files.ts';
import { rollBack } from './roll-back.ts';

/** Its phases run one at a time, in the order in which they are listed. */
export interface ChangeWorkflow<Context> extends Workflow<Context> {
  /** The top-level phases whose failure undoes the change. Those after them tell the cluster, and only go forward. */
  undoneBy: string[];
}

/** The record of a change: a new one, or that of the attempt which this one goes on from. */
export async function describeChange(
  session: Session,
  journal: NodeJournal,
  { canUndo, ...aim }: { command: ChangeCommand; from: NodeSettings; to: NodeSettings; canUndo: boolean },
): Promise<ChangeRecord> {
  const earlier = journal.data.change;
  if (earlier?.command === aim.command) {
    session.say(`Resuming the ${earlier.command} of ${earlier.startedAt}.`);
    return { ...earlier, to: aim.to };
  }
  const startedAt = new Date(session.host.clock.now()).toISOString();
  const previous = canUndo
    ? { files: changeableFiles(aim.from), podUids: await podUids(session, aim.from) }
    : undefined;
  return { ...aim, startedAt, previous };
}

async function podUids({ host }: Workplace, { node }: NodeSettings): Promise<Record<string, string | undefined>> {
  const cri = new CriClient(host, node.criSocket);
  const uids = STATIC_PODS.map(async (name) => {
    const running = await ifAnswered(() => runningContainers(cri, name));
    return [name, running?.[0]?.labels[POD_UID_LABEL]] as const;
  });
  return Object.fromEntries(await Promise.all(uids));
}

async function begin({ host, journal, change }: ChangeContext): Promise<void> {
  if (change.previous && !journal.data.change) await keepPrevious(host.files, change.previous.files);
  const fingerprint = caFingerprint(await caOnDisk(host, change.to.cluster.certificatesDir));
  await journal.record((data) => Object.assign(data, { change, caFingerprint: data.caFingerprint ?? fingerprint }));
}

/** `applied` is absent where the node has its old settings still. */
async function end({ host, journal }: ChangeContext, applied?: NodeSettings): Promise<void> {
  await journal.record((data) => {
    delete data.change;
    if (applied) data.settings = applied;
  });
  await host.files.remove(PREVIOUS_FILES_DIR);
}

/** Runs a change with the journal kept. Nothing is recorded until preflight has passed. */
export async function runChange<Context extends ChangeContext>(
  session: Session,
  workflow: ChangeWorkflow<Context>,
  context: Context,
  selection: Selection = {},
): Promise<void> {
  let begun: Promise<void> | undefined;
  // It is undone from within the phase, since a failed phase stops the host.
  const guarded = (phase: Phase<Context>): Phase<Context> =>
    wrapped<Context, Context>(phase, async (work, run) => {
      await (begun ??= begin(work));
      try {
        return await run(work);
      } catch (error) {
        if (!work.change.previous || !workflow.undoneBy.includes(phase.name) || work.host.signal.aborted) throw error;
        const { isUndone, failure } = await rollBack(work, error);
        if (isUndone) await end(work);
        throw failure;
      }
    });
  const phases = workflow.phases.map((phase) => (phase.name === 'preflight' ? phase : guarded(phase)));

  session.offerResume();
  await session.run({ ...workflow, phases }, context, { ...selection, serial: true }).catch((error: unknown) => {
    // The other statuses promise that nothing was touched.
    throw begun && error instanceof Failure ? new Failure('failed', error.findings) : error;
  });
  const isPartOfMore = selection.only !== undefined && context.resuming;
  if (begun && !isPartOfMore) await end(context, context.settings);
}

/** The start of a change, as part of a file's name. */
export function stampOf({ startedAt }: ChangeRecord): string {
  return startedAt.replace(/[-:]|\.\d+/g, '');
}
