import type { Context } from '../../host/context.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { isError } from '../../model/finding.ts';
import { once } from '../../model/once.ts';
import { redact } from '../../model/secrets.ts';
import { asFailure } from '../../pipeline/errors.ts';
import type { PhaseResult } from '../../pipeline/events.ts';
import type { Workflow } from '../../pipeline/phase.ts';
import { plan } from '../../pipeline/plan.ts';
import type { JournalData, NodeJournal, RunRecord } from '../../state/journal.ts';
import { caFingerprint, caOnDisk } from '../../state/node-state.ts';
import { runAfterChecks } from '../../state/run-after-checks.ts';
import type { Session } from '../../state/session.ts';
import { hashStartedPods } from '../loaded-inputs.ts';
import { initSystemToRecord } from './options.ts';
import type { Setup, SetupIntent } from './setup.ts';

function noteResults({ phases }: Session, { run }: JournalData): void {
  for (const { name, status, ms } of phases) if (run && status !== 'pending') run.phases[name] = { status, ms };
}

async function recordIntent(
  session: Session,
  journal: NodeJournal,
  { run, settings, ...rest }: SetupIntent,
): Promise<void> {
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

function isComplete<C>({ data: { run } }: NodeJournal, workflow: Workflow<C>, settings: NodeSettings): boolean {
  return plan(workflow)
    .filter(({ step }) => step.isEssential && (isControlPlane(settings) || !step.controlPlaneOnly))
    .every(({ path }) => isDone(run?.phases[path]));
}

export function isDone(result: Pick<PhaseResult, 'status'> | undefined): boolean {
  return result !== undefined && ['changed', 'unchanged', 'skipped'].includes(result.status);
}

/** Runs `init` or `join`, and records its progress in the journal. */
export async function runRecorded<C extends Context>(
  session: Session,
  workflow: Workflow<C>,
  setup: Setup<C>,
): Promise<void> {
  const { host } = session;
  const { context, selection, request, state } = setup;
  const { journal } = state;
  const intent = once(setup.intent);
  // Called before each phase, so that the CA is recorded before the first file that makes this host a node.
  const recordCa = async (): Promise<void> => {
    if (journal.data.caFingerprint) return;
    const { settings } = await intent(context);
    const fingerprint = caFingerprint(await caOnDisk(host, settings.cluster.certificatesDir));
    if (fingerprint) await journal.record((data) => (data.caFingerprint = fingerprint));
  };

  const hasBegun = await runAfterChecks(session, workflow, context, {
    selection,
    async begin(own) {
      const initSystem = initSystemToRecord(host, state, request);
      await recordIntent(session, journal, {
        caFingerprint: journal.data.caFingerprint,
        initSystem,
        ...(await intent(own)),
      });
    },
    async around(own, run) {
      await recordCa();
      return run(own);
    },
    // Progress is informational, since a rerun inspects the host. So this write neither delays nor fails a phase.
    onEnded: () => void journal.record((data) => noteResults(session, data)).catch(() => {}),
    onFailure: (error) =>
      journal.record((data) => data.run && (data.run.failure = failureRecord(session, error))).catch(() => {}),
  });
  if (!hasBegun) return;

  await recordCa();
  await journal.record((data) => {
    noteResults(session, data);
    if (!data.run || (selection.only !== undefined && !isComplete(journal, workflow, request.settings))) return;
    data.run.finishedAt = timestamp(host.clock.now());
    delete data.secrets;
    delete data.loaded;
  });
}
