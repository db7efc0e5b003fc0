import { detectCriSocket } from '../src/config/defaults.ts';
import type { Host } from '../src/host/host.ts';
import type { ResetConfiguration } from '../src/model/config.ts';
import { Failure } from '../src/model/failure.ts';
import { DEFAULT_CERTIFICATES_DIR, JOURNAL_FILE } from '../src/model/paths.ts';
import { forgetCluster, type NodeJournal, type ResetRecord } from '../src/node/journal.ts';
import { refuseOuterRuntime, refuseSystemDirectory } from '../src/node/reset/guards.ts';
import { listLeftovers } from '../src/node/reset/leftovers.ts';
import type { Session } from '../src/node/session.ts';
import { takeStock, type Stock } from '../src/node/set-up/stock.ts';
import { wrapped } from '../src/pipeline/phase.ts';
import { plan } from '../src/pipeline/plan.ts';
import { resetWorkflow, type ResetContext } from './reset.ts';

export interface ResetOptions {
  phase?: string;
  kubeconfig?: string;
  cleanupNetwork: boolean;
}

/** Only a data directory that this node's etcd used is ever emptied: on a worker /var/lib/etcd is somebody else's. */
async function targetOf(host: Host, { journal, node }: Stock, configuration: ResetConfiguration): Promise<ResetRecord> {
  const { reset: earlier, settings, run } = journal.data;
  const hasRunEtcd = settings?.localAPIEndpoint && (node ?? run?.finishedAt);
  const found = earlier ?? {
    nodeName: node?.name,
    criSocket: configuration.criSocket ?? settings?.node.criSocket ?? node?.criSocket ?? (await detectCriSocket(host)),
    certificatesDir: settings?.cluster.certificatesDir ?? node?.certificatesDir ?? DEFAULT_CERTIFICATES_DIR,
    etcdDataDir: node?.etcdDataDir ?? (hasRunEtcd ? settings.cluster.etcd.local?.dataDir : undefined),
  };
  const { criSocket = found.criSocket, certificatesDir = found.certificatesDir } = configuration;
  return { ...found, criSocket, certificatesDir };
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
  const { host } = session;
  const { phase, kubeconfig, cleanupNetwork } = options;
  const selection = { only: phase, skip: configuration.skipPhases };
  const runs = plan(resetWorkflow, selection).flatMap(({ path, role }) => (role === 'run' ? path : []));
  const stock = await takeStock(session);
  const { journal, node, standing } = stock;
  const target = await targetOf(host, stock, configuration);
  await refuseOuterRuntime(host, target.criSocket);
  for (const directory of [target.certificatesDir, target.etcdDataDir]) await refuseSystemDirectory(host, directory);

  if (standing === 'resetting') session.say('Resuming an unfinished reset.');
  // As in kubeadm, whoever names a phase is not asked again.
  if (!configuration.force && phase === undefined) {
    const data = target.etcdDataDir ? ", etcd's data" : '';
    await session.confirm(`Remove this node's pods${data}, certificates and configuration?`);
  }

  let begun = false;
  const phases = resetWorkflow.phases.map((step) =>
    ['preflight', 'cleanup-network'].includes(step.name)
      ? step
      : wrapped<ResetContext, ResetContext>(step, async (work, run) => {
          if (!begun) await journal.record((data) => (data.reset = target));
          begun = true;
          return run(work);
        }),
  );
  const init = await session.initSystem(journal.data.initSystem);
  const ignorePreflightErrors = session.isPreview ? ['all'] : configuration.ignorePreflightErrors;
  const context = {
    host,
    init,
    journal,
    node,
    target,
    kubeconfig,
    cleanupNetwork,
    configuration: { ...configuration, ignorePreflightErrors },
  };
  session.offerResume();
  await session.run({ ...resetWorkflow, phases }, context, selection).catch((error: unknown) => {
    throw begun && error instanceof Failure ? new Failure('failed', error.findings) : error;
  });
  if (!runs.includes('cleanup-node')) return [];
  await closeJournal(host, journal);
  return listLeftovers(host, { ...target, networkCleaned: cleanupNetwork, files: journal.data.files });
}
