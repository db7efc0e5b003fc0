import { basename, dirname, join, resolve } from 'node:path';
import type { LoadedInit } from '../../config/load-init.ts';
import { hasData } from '../../etcd/local.ts';
import type { Host } from '../../host/host.ts';
import { clusterApiUrl } from '../../model/addresses.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { advice } from '../../model/remedy.ts';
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
import { archivedPki, readBackup, type Backup } from '../backup/read.ts';
import { changeContext } from '../input.ts';
import { listByName, refuseConflicts, reportDiscarded, summaryOf } from '../plan/report.ts';
import { atNewAddress } from '../plan/target.ts';
import { followUpCommands, type FollowUpCommand } from '../reconfigure/follow-up.ts';
import { describeChange } from '../transaction.ts';
import { restoredContents } from './contents.ts';
import { Copies } from './copies.ts';
import { withNewerEdits } from './edits.ts';
import { oldDataPaths, restoredMember } from './etcd-data.ts';
import { filesToReplace, type ReplacedFile } from './files.ts';
import * as guards from './guards.ts';
import { restoreName, formerControlPlanes, type RestoreInput } from './input.ts';
import { withoutKeptFiles } from './left-alone.ts';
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

async function question(context: NodeContext<RestoreInput>): Promise<string> {
  const { backup, member } = context.input;
  const former = formerControlPlanes(context).join(', ');
  const { name } = context.settings.node;
  const { createdAt } = backup.index;
  if (!member) return `Restore the control plane's files from ${createdAt} on ${name}, and restart its components?`;
  return [
    ...((await hasData(context.host.files, member.dataDir)) ? ["etcd's current data is renamed and kept."] : []),
    ...(former ? [`These control plane Nodes are deleted, and their hosts must stay shut down: ${former}.`] : []),
    `Restore the cluster to its state at ${createdAt}, with ${name} as its only control plane?`,
  ].join('\n');
}

/** Hides the files' content in a dry run, which shows each under its real path, after the host's and the archive's links. */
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

/** Runs the safety checks and plans the restore. It changes nothing. */
export async function planRestore(
  session: Session,
  state: NodeState,
  backup: Backup,
  loaded: LoadedInit,
  options: RestoreOptions,
): Promise<ControlPlaneContext<RestoreInput>> {
  await concealFiles(session, backup);
  const { host } = session;
  const { journal, node } = state;
  const earlierChange = journal.data.change;
  const isResumed = earlierChange?.command === 'restore';
  const from = backup.index.settings;
  const own = isResumed && node ? { ...node, name: earlierChange.to.node.name } : node;
  const settings = restoredSettings(host, backup, loaded, own);
  await guards.refuseUnusableBackup(host, backup);
  await guards.refuseOtherNode(host, backup, node, { isResumed });
  await guards.refuseRunningMembers(session, backup, node, settings);

  const initSystem = initSystemToRecord(host, state, options);
  journal.note((data) => {
    if (!node && !isResumed) forgetCluster(data);
    // A restore replaces any other unfinished change.
    if (!isResumed) delete data.change;
    Object.assign(data, { initSystem, caFingerprint: caFingerprint(archivedPki(backup, 'ca.crt')) });
  });
  const base = { host, init: await session.initSystem(initSystem), journal, settings, origins: loaded.origins };
  const archived = await restoredContents(base, backup);
  const discardEdits = options.discardEdits === true || (isResumed && earlierChange.discardEdits === true);
  const { contents, merged = [] } = node
    ? await withNewerEdits(base, node, archived, discardEdits)
    : { contents: archived };
  refuseConflicts(merged);
  if (discardEdits) reportDiscarded(session, merged);
  const { keptEdits } = summaryOf(merged, [], { discardEdits });
  for (const text of listByName('These edits were made after the backup, and are kept:', keptEdits)) session.say(text);
  const etcd = backup.index.etcd && parsePod(contents.get(manifestPath('etcd')));
  const member = etcd && restoredMember(etcd);
  const hasOwnData = !!member && (await hasData(host.files, member.dataDir));
  const addresses = [from, settings].map((one) => one.localAPIEndpoint.advertiseAddress) as [string, string];
  const generated = atNewAddress(backup.index.generated, addresses);
  const dropped = settings.nodeboot?.virtualAddress ? undefined : from.nodeboot?.virtualAddress;
  if (dropped) {
    const cause = `The virtual address ${dropped} is on none of this host's networks, so the restored cluster will have none.`;
    const remedies = [advice('Add another afterwards, with `nodeboot reconfigure --virtual-address`.')];
    session.report(warningFinding('virtual-address-unusable', cause, { remedies }));
  }
  const given = dropped ? { cluster: false, kubelet: false, proxy: false, nodeboot: true } : undefined;
  const target = { command: 'restore', from, to: settings, given, discardEdits, canRollBack: false } as const;
  const change = { ...(await describeChange(session, journal, target)), from, generated };
  // A dry run cannot read the restored cluster, and would report its stored settings as missing.
  if (session.host.isPreview) journal.note((data) => (data.settings ??= settings));
  const { backup: toRestore, leftAlone } = await withoutKeptFiles(host.files, backup, { isResumed });
  const preflight = {
    fix: options.fix ?? false,
    checksOnly: false,
    resuming: !!node || isResumed || hasOwnData,
    finished: false,
  };
  const context = await changeContext<RestoreInput, ControlPlaneSettings>(session, journal, {
    settings,
    origins: loaded.origins,
    input: {
      backup: toRestore,
      contents,
      member,
      change,
      preflight,
      leftAlone,
      copies: new Copies(host, restoreName(change)),
      attempt: { stage: 'checking', stoppedKubelet: false, earlierChange },
      recoveryHost: options.recoveryHost,
    },
  });
  await guards.refuseOlderKeys(host.files, context.input);
  return context;
}

/** Shows the plan and asks for confirmation. Returns the files that will be replaced. */
export async function confirmRestore(session: Session, context: NodeContext<RestoreInput>): Promise<ReplacedFile[]> {
  const { backup, leftAlone } = context.input;
  for (const { cause } of backup.index.gaps)
    session.report(warningFinding('backup-incomplete', `The backup is incomplete: ${cause}`));
  const replaced = await filesToReplace(context);
  const show = (title: string, lines: string[]): void => {
    if (lines.length > 0) session.say([title, ...lines].join('\n  '));
  };
  const copies = replaced.map(({ path, copy }) => `${path} (copy: ${copy})`);
  show('These files differ from the backup, and will be replaced:', copies);
  show("These programs and other pods' volumes already exist on this host, and are kept:", leftAlone);
  await session.confirm(await question(context));
  return replaced;
}

/** Records the node as set up, and returns what the user needs to know. */
export async function finishRestore(
  context: ControlPlaneContext<RestoreInput>,
  replaced: ReplacedFile[],
): Promise<RestoreResult> {
  const { host, journal, settings } = context;
  const { backup, member, change, copies, leftAlone } = context.input;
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
    ...(member ? await oldDataPaths(host.files, member, restoreName(change)) : []),
  ];
  return { createdAt, server, hasSnapshot: !!member, gaps, setAside, elsewhere, replaced, leftAlone };
}

/** `source` is the archive's path, or its bytes from standard input. The caller holds the host's lock. */
export async function withBackup<T>(
  host: Host,
  source: string | AsyncIterable<Buffer>,
  use: (backup: Backup) => Promise<T>,
): Promise<T> {
  if (typeof source === 'string') return use(await readBackup(host, source));
  // The whole archive is verified before it is used, and a pipe can be read only once.
  return withScratch(host.files, STATE_DIR, async (scratch) => {
    const path = join(scratch, 'backup.tar.gz');
    await host.files.write(path, source, ARCHIVE_MODE);
    return use(await readBackup(host, path, 'standard input'));
  });
}
