import { basename, dirname, join, resolve } from 'node:path';
import type { LoadedInit } from '../../config/load-init.ts';
import { hasData } from '../../etcd/local.ts';
import type { Host } from '../../host/host.ts';
import { clusterApiUrl } from '../../model/addresses.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { warningFinding } from '../../model/finding.ts';
import { manifestPath, MANIFESTS_DIR, STATE_DIR } from '../../model/paths.ts';
import type { ControlPlaneContext, NodeContext } from '../../node/context.ts';
import { withScratch } from '../../node/scratch.ts';
import { initSystemToRecord, type SetupOptions } from '../../node/set-up/options.ts';
import { forgetCluster } from '../../state/journal.ts';
import { caFingerprint, type NodeState } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import { ARCHIVE_MODE, type Gap } from '../backup/format.ts';
import { parsePod } from '../backup/pod-files.ts';
import { readBackup, type Backup } from '../backup/read.ts';
import { changeContext } from '../input.ts';
import { listByName, refuseConflicts, reportDiscarded, summaryOf } from '../plan/report.ts';
import { atNewAddress } from '../plan/target.ts';
import { followUpCommands, type FollowUpCommand } from '../reconfigure/follow-up.ts';
import { describeChange } from '../transaction.ts';
import { restoredContents } from './contents.ts';
import { Copies } from './copies.ts';
import { withNewerEdits } from './edits.ts';
import { refuseOlderKeys } from './encryption.ts';
import { dataSetAside, restoredMember } from './etcd-data.ts';
import { filesToReplace, type ReplacedFile } from './files.ts';
import * as guards from './guards.ts';
import { asideName, formerControlPlanes, type RestoreInput } from './input.ts';
import { withoutHostsOwn } from './left-alone.ts';
import { restoredSettings } from './settings.ts';

export interface RestoreOptions extends SetupOptions, Pick<RestoreInput, 'recoveryHost'> {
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

function question(context: NodeContext<RestoreInput>, hasOwnData: boolean): string {
  const { backup, member } = context.input;
  const former = formerControlPlanes(context);
  const { name } = context.settings.node;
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

async function planRestore(
  session: Session,
  state: NodeState,
  backup: Backup,
  loaded: LoadedInit,
  options: RestoreOptions,
): Promise<{ context: ControlPlaneContext<RestoreInput>; hasOwnData: boolean; leftAlone: string[] }> {
  const { host } = session;
  const { journal, node } = state;
  const earlierChange = journal.data.change;
  const isResumed = earlierChange?.command === 'restore';
  const from = backup.index.settings;
  const own = isResumed && node ? { ...node, name: earlierChange.to.node.name } : node;
  const settings = restoredSettings(host, backup, loaded, own);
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
  const base = { host, init: await session.initSystem(initSystem), journal, settings, origins: loaded.origins };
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
  const target = { command: 'restore', from, to: settings, discardEdits, canRollBack: false } as const;
  const change = { ...(await describeChange(session, journal, target)), from, generated };
  // A preview cannot read the cluster that it would bring back, and would take its stored settings for lost.
  if (session.host.isPreview) journal.note((data) => (data.settings ??= settings));
  const { backup: toRestore, leftAlone } = await withoutHostsOwn(host.files, backup, { isResumed });
  const preflight = { fix: options.fix ?? false, resuming: !!node || isResumed || hasOwnData, finished: false };
  const context = await changeContext<RestoreInput, ControlPlaneSettings>(session, journal, {
    settings,
    origins: loaded.origins,
    input: {
      backup: toRestore,
      contents,
      member,
      change,
      preflight,
      copies: new Copies(host, asideName(change)),
      attempt: { stage: 'checking', stoppedKubelet: false, earlierChange },
      recoveryHost: options.recoveryHost,
    },
  });
  await refuseOlderKeys(host.files, context.input);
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

/** Plans the restore, shows it, and asks. It changes nothing. */
export async function prepareRestore(
  session: Session,
  state: NodeState,
  backup: Backup,
  loaded: LoadedInit,
  options: RestoreOptions,
): Promise<{ context: ControlPlaneContext<RestoreInput> } & Pick<RestoreResult, 'replaced' | 'leftAlone'>> {
  await concealFiles(session, backup);
  const { context, hasOwnData, leftAlone } = await planRestore(session, state, backup, loaded, options);
  for (const { cause } of backup.index.gaps)
    session.report(warningFinding('backup-incomplete', `When it was taken: ${cause}`));
  const replaced = await filesToReplace(context);
  showFiles(session, replaced, leftAlone);
  await session.confirm(question(context, hasOwnData));
  return { context, replaced, leftAlone };
}

/** Records the node as set up, and tells what the restore has left for the operator. */
export async function finishRestore(
  context: ControlPlaneContext<RestoreInput>,
): Promise<Omit<RestoreResult, 'replaced' | 'leftAlone'>> {
  const { host, journal, settings } = context;
  const { backup, member, change, copies } = context.input;
  const now = timestamp(host.clock.now());
  await journal.record((data) => {
    data.run = { command: 'init', startedAt: now, requested: settings, skipPhases: [], phases: {}, ...data.run };
    data.run.finishedAt ??= now;
  });

  const { createdAt, gaps, settings: from } = backup.index;
  const server = clusterApiUrl(settings);
  const elsewhere = server === clusterApiUrl(from) ? [] : await followUpCommands(await context.api(), from, settings);
  const setAside = [
    ...((await host.files.exists(copies.folder)) ? [copies.folder] : []),
    ...(member ? await dataSetAside(host.files, member, asideName(change)) : []),
  ];
  return { createdAt, server, hasSnapshot: !!member, gaps, setAside, elsewhere };
}

/** `source` is the archive's path, or its bytes from standard input. The caller holds the host's lock. */
export async function withBackup<T>(
  host: Host,
  source: string | AsyncIterable<Buffer>,
  use: (backup: Backup) => Promise<T>,
): Promise<T> {
  if (typeof source === 'string') return use(await readBackup(host, source));
  // It is checked to its end before any of it is used, and a pipe can be read only once.
  return withScratch(host.files, STATE_DIR, async (scratch) => {
    const path = join(scratch, 'backup.tar.gz');
    await host.files.write(path, source, ARCHIVE_MODE);
    return use(await readBackup(host, path, 'standard input'));
  });
}
