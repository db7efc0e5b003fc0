import type { Host } from '../../src/host/host.ts';
import type { ResetConfiguration } from '../../src/model/config.ts';
import { Failure } from '../../src/model/failure.ts';
import { JOURNAL_FILE } from '../../src/model/paths.ts';
import { checkPrivileges, refuseOuterRuntime } from '../../src/node/reset/guards.ts';
import { listLeftovers } from '../../src/node/reset/leftovers.ts';
import { resetQuestion } from '../../src/node/reset/prompt.ts';
import { guardEtcd } from '../../src/node/reset/quorum.ts';
import { findTarget } from '../../src/node/reset/target.ts';
import { wrapped } from '../../src/pipeline/phase.ts';
import { plan } from '../../src/pipeline/plan.ts';
import { forgetCluster, type NodeJournal } from '../../src/state/journal.ts';
import { lockAndReadState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import { resetWorkflow, type ResetContext } from './workflow.ts';

export interface ResetOptions {
  phase?: string;
  kubeconfig?: string;
  cleanupNetwork: boolean;
  allowQuorumLoss?: boolean;
}

/** The files of `--fix` stay, and so does the journal that tells where their originals are. */
async function closeJournal({ files }: Host, journal: NodeJournal): Promise<void> {
  if (journal.data.files.length > 0) return journal.record(forgetCluster);
  await journal.delete();
  await files.remove(`${JOURNAL_FILE}.damaged`);
}

/** `nodeboot reset`, or one phase of it. Returns what is left, a line each. */
export async function runReset(
  session: Session,
  configuration: ResetConfiguration,
  options: ResetOptions,
): Promise<string[]> {
  const { host, progress, report, waiting } = session;
  const { phase } = options;
  const selection = { only: phase, skip: configuration.skipPhases };
  const runs = plan(resetWorkflow, selection).flatMap(({ path, role }) => (role === 'run' ? path : []));
  const cleansUp = runs.includes('cleanup-node');
  const removesMember = runs.includes('remove-etcd-member') || phase === 'preflight';
  const ignorePreflightErrors = session.host.isPreview ? ['all'] : configuration.ignorePreflightErrors;
  // Another user could not even read where the node's files are.
  if (runs.includes('preflight')) checkPrivileges(session, ignorePreflightErrors);

  const { journal, node, status } = await lockAndReadState(session);
  const observer = { progress, report, waiting };
  const found = {
    ...options,
    host,
    init: await session.initSystem(journal.data.initSystem),
    journal,
    node,
    configuration: { ...configuration, ignorePreflightErrors },
  };
  const target = await findTarget({ ...found, ...observer });
  const context = { ...found, target };
  // These two are no part of the preflight phase, since that can be skipped.
  await refuseOuterRuntime(host, target.criSocket);
  if (cleansUp || removesMember) await guardEtcd({ ...context, ...observer }, { removesMember });

  if (status === 'resetting') session.say('Resuming an unfinished reset.');
  // As in kubeadm, whoever names a phase is not asked again.
  if (!configuration.force && phase === undefined) {
    const question = cleansUp ? await resetQuestion(context, { removesMember }) : `Run ${runs.join(', ')}?`;
    await session.confirm(question);
  }

  let begun = false;
  const phases = resetWorkflow.phases.map((step) =>
    ['preflight', 'cleanup-network'].includes(step.name)
      ? step
      : wrapped<ResetContext, ResetContext>(step, async (context, run) => {
          // Until cleanup-node the host stays a whole node, so there is no reset for other commands to wait for.
          if (step.name === 'cleanup-node' || status === 'resetting')
            await journal.record((data) => (data.reset = target));
          begun = true;
          return run(context);
        }),
  );
  session.offerResume();
  await session.run({ ...resetWorkflow, phases }, context, selection).catch((error: unknown) => {
    throw begun && error instanceof Failure ? new Failure('failed', error.findings) : error;
  });
  if (!cleansUp) {
    if (target.leftEtcd) await journal.record((data) => (data.etcdMemberRemoved = true));
    return [];
  }
  await closeJournal(host, journal);
  return listLeftovers(host, { ...target, networkCleaned: options.cleanupNetwork, files: journal.data.files });
}
