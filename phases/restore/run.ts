import { basename, dirname, join, resolve } from 'node:path';
import type { LoadedInit } from '../../src/config/load-init.ts';
import { hasData } from '../../src/etcd/local.ts';
import type { Host } from '../../src/host/host.ts';
import { ARCHIVE_MODE, type Gap } from '../../src/lifecycle/backup/format.ts';
import { parsePod } from '../../src/lifecycle/backup/pod-files.ts';
import { readBackup, type Backup } from '../../src/lifecycle/backup/read.ts';
import { contextFor, requireRoot } from '../../src/lifecycle/open-node.ts';
import { listByName, refuseConflicts, reportDiscarded, summaryOf } from '../../src/lifecycle/plan/report.ts';
import { atNewAddress } from '../../src/lifecycle/plan/target.ts';
import { followUpCommands, type FollowUpCommand } from '../../src/lifecycle/reconfigure/follow-up.ts';
import { restoredContents } from '../../src/lifecycle/restore/contents.ts';
import { Copies } from '../../src/lifecycle/restore/copies.ts';
import { withNewerEdits } from '../../src/lifecycle/restore/edits.ts';
import { refuseOlderKeys } from '../../src/lifecycle/restore/encryption.ts';
import { dataSetAside, restoredMember } from '../../src/lifecycle/restore/etcd-data.ts';
import { filesToReplace, type ReplacedFile } from '../../src/lifecycle/restore/files.ts';
import * as guards from '../../src/lifecycle/restore/guards.ts';
import { withoutHostsOwn } from '../../src/lifecycle/restore/left-alone.ts';
import { recover } from '../../src/lifecycle/restore/recover.ts';
import { restoredSettings } from '../../src/lifecycle/restore/settings.ts';
import { describeChange, transact } from '../../src/lifecycle/transaction.ts';
import { clusterApiUrl } from '../../src/model/addresses.ts';
import { timestamp } from '../../src/model/duration.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { manifestPath, MANIFESTS_DIR, STATE_DIR } from '../../src/model/paths.ts';
import { withScratch } from '../../src/node/scratch.ts';
import { initSystemToRecord, type SetUpOptions } from '../../src/node/set-up/options.ts';
import { refuseUnfinishedReset } from '../../src/node/set-up/unfinished.ts';
import { forgetCluster } from '../../src/state/journal.ts';
import { caFingerprint, lockAndReadState, type NodeState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import { asideName, formerControlPlanes, restoreWorkflow, type RestoreContext } from './workflow.ts';

export interface RestoreOptions extends SetUpOptions {
  /** This host, without the signal that a failure or an interruption fires. */
  recoveryHost: Host;
  discardEdits?: boolean;
}

export interface RestoreResult {
  createdAt: string;
  server: string;
  hasSnapshot: boolean;
  gaps: Gap[];
  replaced: ReplacedFile[];
  leftAlone: string[];
  setAside: string[];
  elsewhere: FollowUpCommand[];
}

function question({ backup, settings, member }: RestoreContext, hasOwnData: boolean): string {
  const former = formerControlPlanes({ backup, settings });
  const { name } = settings.node;
  const { createdAt } = backup.index;
  if (!member) return `Give ${name} the control plane's files of ${createdAt}, and restart its components?`;
  return [
    `Make ${name} the only control plane of the cluster as it was at ${createdAt}`,
    hasOwnData ? ", setting etcd's present data aside" : '',
    former.length > 0 ? `, and delete the Node of ${former.join(', ')}, which must stay shut down` : '',
    '?',
  ].join('');
}

/** A preview shows a file at the end of the links that lead to it, the host's or the archive's. */
async function concealFiles(session: Session, { index }: Backup): Promise<void> {
  const throughLinks = (path: string): string => {
    if (path === '/') return path;
    const parent = throughLinks(dirname(path));
    return resolve(parent, index.links[path] ?? basename(path));
  };
  const onHost = async (path: string): Promise<string> =>
    (await session.host.files.realPath(path)) ?? join(await onHost(dirname(path)), basename(path));
  for (const path of Object.keys(index.files).filter((file) => !file.startsWith(MANIFESTS_DIR))) {
    session.conceal([path, await onHost(path), await onHost(throughLinks(path))]);
  }
}

async function prepare(
  session: Session,
  state: NodeState,
  backup: Backup,
  input: LoadedInit,
  options: RestoreOptions,
): Promise<{ context: RestoreContext; hasOwnData: boolean; leftAlone: string[] }> {
  const { host } = session;
  const { journal, node } = state;
  const earlierChange = journal.data.change;
  const isResumed = earlierChange?.command === 'restore';
  const from = backup.index.settings;
  const own = isResumed && node ? { ...node, name: earlierChange.to.node.name } : node;
  const settings = restoredSettings(host, backup, input, own);
  await guards.refuseUnusableBackup(host, backup);
  await guards.refuseOtherNode(host, backup, node, { isResumed });
  await guards.refuseLivingMembers(session, backup, node, settings);

  const initSystem = initSystemToRecord(host, state, options);
  journal.note((data) => {
    if (!node && !isResumed) forgetCluster(data);
    // It takes the place of any other change that is unfinished.
    if (!isResumed) delete data.change;
    Object.assign(data, { initSystem, caFingerprint: caFingerprint(guards.archivedPki(backup, 'ca.crt')) });
  });
  const base = { ...(await contextFor(session, { journal }, { settings, origins: input.origins })), settings };
  const archived = await restoredContents(base, backup);
  const discardEdits = options.discardEdits === true || (isResumed && earlierChange.discardEdits === true);
  const { contents, merged = [] } = node
    ? await withNewerEdits(base, node, archived, discardEdits)
    : { contents: archived };
  refuseConflicts(merged);
  if (discardEdits) reportDiscarded(session, merged);
  else
    listByName('Edits since the backup, which stay:', summaryOf(merged, [], {}).keptEdits).forEach((text) =>
      session.say(text),
    );
  const etcd = backup.index.etcd && parsePod(contents.get(manifestPath('etcd')));
  const member = etcd && restoredMember(etcd);
  const hasOwnData = !!member && (await hasData(host.files, member.dataDir));
  const addresses = [from, settings].map((one) => one.localAPIEndpoint.advertiseAddress) as [string, string];
  const generated = atNewAddress(backup.index.generated, addresses);
  const aim = { command: 'restore', from, to: settings, discardEdits, canRollBack: false } as const;
  const change = { ...(await describeChange(session, journal, aim)), from, generated };
  // A preview cannot read the cluster that it would bring back, and would take its stored settings for lost.
  if (session.host.isPreview) journal.note((data) => (data.settings ??= settings));
  const { backup: toRestore, leftAlone } = await withoutHostsOwn(host.files, backup, { isResumed });
  const context: RestoreContext = {
    ...base,
    backup: toRestore,
    contents,
    member,
    change,
    copies: new Copies(host, asideName(change)),
    attempt: { stage: 'checking', stoppedKubelet: false, earlierChange },
    preflight: {
      fix: options.fix ?? false,
      resuming: !!node || isResumed || hasOwnData,
      finished: false,
    },
    given: { cluster: false, kubelet: false, proxy: false },
  };
  await refuseOlderKeys(host.files, context);
  return { context, hasOwnData, leftAlone };
}

function showFiles(session: Session, replaced: ReplacedFile[], leftAlone: string[]): void {
  const lists = {
    "These files differ from the backup's, and are replaced:": replaced.map(
      ({ path, copy }) => `${path} (copy: ${copy})`,
    ),
    "These programs and other pods' volumes stay as this host has them:": leftAlone,
  };
  for (const [title, lines] of Object.entries(lists)) if (lines.length > 0) session.say([title, ...lines].join('\n  '));
}

async function restore(
  session: Session,
  state: NodeState,
  backup: Backup,
  input: LoadedInit,
  options: RestoreOptions,
): Promise<RestoreResult> {
  const { host } = session;
  const { createdAt, gaps, settings: from } = backup.index;
  await concealFiles(session, backup);
  const { context, hasOwnData, leftAlone } = await prepare(session, state, backup, input, options);
  const { journal, settings, member, change, copies } = context;
  for (const { cause } of gaps) session.report(warningFinding('backup-incomplete', `When it was taken: ${cause}`));
  const replaced = await filesToReplace(context);
  showFiles(session, replaced, leftAlone);
  await session.confirm(question(context, hasOwnData));
  await transact(session, { ...restoreWorkflow, recover: () => recover(options.recoveryHost, context) }, context);

  const now = timestamp(host.clock.now());
  await journal.record((data) => {
    data.run = { command: 'init', startedAt: now, requested: settings, skipPhases: [], phases: {}, ...data.run };
    data.run.finishedAt ??= now;
  });
  const server = clusterApiUrl(settings);
  const elsewhere = server === clusterApiUrl(from) ? [] : await followUpCommands(await context.api(), from, settings);
  const setAside = [
    ...((await host.files.exists(copies.folder)) ? [copies.folder] : []),
    ...(member ? await dataSetAside(host.files, member, asideName(change)) : []),
  ];
  return { createdAt, server, hasSnapshot: !!member, gaps, replaced, leftAlone, setAside, elsewhere };
}

/** `source` is the archive's path, or its bytes from standard input. */
export async function runRestore(
  session: Session,
  source: string | AsyncIterable<Buffer>,
  input: LoadedInit,
  options: RestoreOptions,
): Promise<RestoreResult> {
  const { host } = session;
  requireRoot(session);
  const state = await lockAndReadState(session);
  refuseUnfinishedReset(state);
  if (typeof source === 'string') return restore(session, state, await readBackup(host, source), input, options);
  // It is checked to its end before any of it is used, and a pipe can be read only once.
  return withScratch(host.files, STATE_DIR, async (scratch) => {
    const path = join(scratch, 'backup.tar.gz');
    await host.files.write(path, source, ARCHIVE_MODE);
    return restore(session, state, await readBackup(host, path, 'standard input'), input, options);
  });
}
