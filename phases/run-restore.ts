import type { LoadedInit } from '../src/config/load-init.ts';
import { hasData } from '../src/etcd/local.ts';
import { readBackup } from '../src/lifecycle/backup/read.ts';
import { describeChange, runChange } from '../src/lifecycle/change.ts';
import { contextFor, requireRoot } from '../src/lifecycle/open-node.ts';
import { errandsElsewhere, type Errand } from '../src/lifecycle/reconfigure/elsewhere.ts';
import { archivedPki, refuseLivingMembers, refuseOtherNode } from '../src/lifecycle/restore/guards.ts';
import { restoredSettings } from '../src/lifecycle/restore/settings.ts';
import { clusterApiUrl } from '../src/model/addresses.ts';
import { timestamp } from '../src/model/duration.ts';
import { MANIFESTS_DIR } from '../src/model/paths.ts';
import { forgetCluster } from '../src/node/journal.ts';
import type { Session } from '../src/node/session.ts';
import { initSystemToRecord, type SetUpOptions } from '../src/node/set-up/options.ts';
import { caFingerprint, takeStock } from '../src/node/set-up/stock.ts';
import { refuseUnfinishedReset } from '../src/node/set-up/unfinished.ts';
import { formerControlPlanes, restoreWorkflow, type RestoreContext } from './restore.ts';

export interface RestoreResult {
  createdAt: string;
  server: string;
  setAside: string[];
  elsewhere: Errand[];
}

function question({ backup, settings }: RestoreContext, hasOwnData: boolean): string {
  const former = formerControlPlanes({ backup, settings });
  return [
    `Make ${settings.node.name} the only control plane of the cluster as it was at ${backup.index.createdAt}`,
    hasOwnData ? ", setting etcd's present data aside" : '',
    former.length > 0 ? `, and delete the Node of ${former.join(', ')}` : '',
    '?',
  ].join('');
}

export async function runRestore(
  session: Session,
  path: string,
  input: LoadedInit,
  options: SetUpOptions,
): Promise<RestoreResult> {
  const { host } = session;
  requireRoot(session);
  const backup = await readBackup(host.files, path);
  session.conceal([...backup.files.keys()].filter((file) => !file.startsWith(MANIFESTS_DIR)));
  const stock = await takeStock(session);
  const { journal, node } = stock;
  refuseUnfinishedReset(stock);
  // An attempt that was killed may have left any part of a node.
  const isResumed = journal.data.change?.command === 'restore';
  await refuseOtherNode(session, backup, isResumed && node?.role === 'worker' ? undefined : node);
  await refuseLivingMembers(session, backup, node);

  const from = backup.index.settings;
  const own = isResumed && node ? { ...node, name: journal.data.change?.to.node.name ?? node.name } : node;
  const settings = restoredSettings(host, backup, input, own);
  const initSystem = initSystemToRecord(host, stock, options);
  journal.note((data) => {
    if (!node && !isResumed) forgetCluster(data);
    // It takes the place of any other change that is unfinished.
    if (!isResumed) delete data.change;
    Object.assign(data, { initSystem, caFingerprint: caFingerprint(archivedPki(backup, 'ca.crt')) });
  });
  const hasOwnData = await hasData(host.files, settings.cluster.etcd.local?.dataDir ?? '');
  const context: RestoreContext = {
    ...(await contextFor(session, { journal }, { settings, origins: input.origins })),
    settings,
    backup,
    change: {
      ...(await describeChange(session, journal, { command: 'restore', from, to: settings, canUndo: false })),
      from,
    },
    pods: {},
    preflight: {
      fix: options.fix ?? false,
      lenient: session.isPreview,
      resuming: !!node || isResumed || hasOwnData,
      finished: false,
    },
    given: { cluster: false, kubelet: false, proxy: false },
    setAside: [],
  };
  await session.confirm(question(context, hasOwnData));
  await runChange(session, restoreWorkflow, context);

  const now = timestamp(host.clock.now());
  await journal.record((data) => {
    data.run = { command: 'init', startedAt: now, requested: settings, skipPhases: [], phases: {}, ...data.run };
    data.run.finishedAt ??= now;
  });
  const server = clusterApiUrl(settings);
  const elsewhere = server === clusterApiUrl(from) ? [] : await errandsElsewhere(await context.api(), from, settings);
  return { createdAt: backup.index.createdAt, server, setAside: context.setAside, elsewhere };
}
