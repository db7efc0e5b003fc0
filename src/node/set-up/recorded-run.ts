import type { Observer } from '../../host/context.ts';
import type { NodeSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { Failure } from '../../model/failure.ts';
import { isError } from '../../model/finding.ts';
import { redact } from '../../model/secrets.ts';
import { asFailure } from '../../pipeline/errors.ts';
import { wrapped, type Workflow } from '../../pipeline/phase.ts';
import { plan, type Selection } from '../../pipeline/plan.ts';
import type { JournalData, NodeJournal, RunRecord } from '../../state/journal.ts';
import { caFingerprint, caOnDisk } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import { hashStartedPods } from '../loaded-inputs.ts';

/** What the journal must hold before the first change. */
export interface Intent extends Pick<JournalData, 'initSystem' | 'secrets' | 'caFingerprint'> {
  run: Pick<RunRecord, 'command' | 'skipPhases' | 'endpoint' | 'server' | 'tokenIds'>;
  settings: NodeSettings;
}

export interface RecordedRun<C> {
  workflow: Workflow<C>;
  context: C;
  selection: Selection;
  journal: NodeJournal;
  intent(this: void, observer: Observer): Promise<Intent>;
  /** The phases that a node needs. Once each has been run by name, it is finished as well. */
  essential: string[];
}

function noteResults({ phases }: Session, { run }: JournalData): void {
  for (const { name, status, ms } of phases) if (run && status !== 'pending') run.phases[name] = { status, ms };
}

async function recordIntent(session: Session, journal: NodeJournal, { run, settings, ...rest }: Intent): Promise<void> {
  const started = journal.data.run && (await hashStartedPods(session.host, settings));
  return journal.record((data) => {
    if (started) data.loaded = { ...started, ...data.loaded };
    const earlier = { startedAt: timestamp(session.host.clock.now()), phases: {}, ...data.run };
    Object.assign(data, rest, { settings, run: { ...earlier, ...run, requested: settings, failure: undefined } });
    noteResults(session, data);
  });
}

function failureRecord({ host, phases }: Session, error: unknown): RunRecord['failure'] {
  const stopped = phases.find(({ status }) => status === 'failed');
  const finding = stopped && asFailure(error).findings.find(isError);
  return {
    at: timestamp(host.clock.now()),
    phase: (stopped ?? phases.find(({ status }) => status === 'aborted'))?.name,
    id: finding?.id ?? 'interrupted',
    cause: redact(finding?.cause ?? 'The run was interrupted.'),
  };
}

function isComplete<C>({ workflow, selection, journal, essential }: RecordedRun<C>): boolean {
  if (selection.only === undefined) return true;
  const due = plan(workflow, { skip: essential }).filter(({ role }) => role !== 'run');
  return due.every(({ path }) =>
    ['changed', 'unchanged', 'skipped'].includes(journal.data.run?.phases[path]?.status ?? ''),
  );
}

/** Runs `init` or `join` with the journal kept. Nothing is recorded until preflight has passed. */
export async function runRecorded<C>(session: Session, run: RecordedRun<C>): Promise<void> {
  const { host } = session;
  const { journal, workflow } = run;
  let begun: Promise<Intent> | undefined;

  const begin = async (observer: Observer): Promise<Intent> => {
    const intent = await run.intent(observer);
    const caFingerprint = intent.caFingerprint ?? journal.data.caFingerprint;
    await recordIntent(session, journal, { ...intent, caFingerprint });
    return intent;
  };
  // Before each phase, so that it is on record before the first file that makes this host a node.
  const recordCa = async ({ settings }: Intent): Promise<void> => {
    const fingerprint = journal.data.caFingerprint
      ? undefined
      : caFingerprint(await caOnDisk(host, settings.cluster.certificatesDir));
    if (fingerprint) await journal.record((data) => (data.caFingerprint = fingerprint));
  };
  const phases = workflow.phases.map((phase) =>
    phase.name === 'preflight'
      ? phase
      : wrapped<C, C>(phase, async (context, perform) => {
          await recordCa(await (begun ??= begin(context)));
          return perform(context);
        }),
  );
  // How far it got is for people to read; a rerun looks at the host. So no phase waits for this, or fails by it.
  const onEnded = (): void => void (begun && journal.record((data) => noteResults(session, data)).catch(() => {}));

  session.offerResume();
  try {
    await session.run({ ...workflow, phases }, run.context, run.selection, onEnded);
  } catch (error) {
    if (!begun || !journal.data.run) throw error;
    await journal.record((data) => data.run && (data.run.failure = failureRecord(session, error))).catch(() => {});
    // The other statuses promise that the node is as it was.
    throw error instanceof Failure ? new Failure('failed', error.findings) : error;
  }
  if (!begun) return;
  await recordCa(await begun);
  await journal.record((data) => {
    noteResults(session, data);
    if (!data.run || !isComplete(run)) return;
    data.run.finishedAt = timestamp(host.clock.now());
    delete data.secrets;
    delete data.loaded;
  });
}
