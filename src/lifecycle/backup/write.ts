import { dirname, join } from 'node:path';
import { localMemberHealth } from '../../etcd/access.ts';
import { lostQuorum, rethrowExplained } from '../../etcd/errors.ts';
import { hasQuorum, throughHealthy } from '../../etcd/health.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { failed, Failure } from '../../model/failure.ts';
import { errorFinding, warningFinding } from '../../model/finding.ts';
import { STATE_DIR } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import { unlessPreview, withScratch } from '../../node/scratch.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { filesToBackUp } from './contents.ts';
import * as format from './format.ts';
import { copyBusyFiles, packArchive } from './pack.ts';
import { readBackup } from './read.ts';

export interface BackupRequest extends Pick<format.BackupIndex, 'generated'> {
  installed: InstalledNode;
  settings: ControlPlaneSettings;
  /** Gaps that the caller already knows of. */
  gaps?: format.Gap[];
  /** Any other gap fails the backup. By default only data that nodeboot never changes may be missing. */
  allows?(this: void, gap: format.Gap): boolean;
}

function checkGaps({ report }: Context, request: BackupRequest, gaps: format.Gap[]): void {
  const { allows = ({ kind }) => kind === 'external-etcd' || kind === 'other-pod' } = request;
  const remedies = [
    advice(
      'Nothing was written. To continue anyway, pass --allow-incomplete to `backup`, or --skip-phases=backup to `upgrade`.',
    ),
  ];
  const errors = gaps
    .filter((gap) => !allows(gap))
    .map(({ cause }) => errorFinding('backup-incomplete', cause, { remedies }));
  if (errors.length > 0) throw new Failure('failed', errors);
  for (const { cause } of gaps) report(warningFinding('backup-incomplete', cause));
}

async function saveSnapshot(context: Context, path: string): Promise<format.BackupIndex['etcd']> {
  const { host } = context;
  const { etcd, members } = await localMemberHealth(context);
  // A member that is cut off still has its data, and that is when a backup is wanted most.
  if (!hasQuorum(members)) context.report({ ...lostQuorum(members), severity: 'warning' });
  const answering = members.flatMap(({ status, clientUrls }) => (status ? clientUrls : []));
  const source = hasQuorum(members) ? throughHealthy(etcd, members) : etcd.at(...answering);
  context.progress('taking an etcd snapshot');
  await host.settle(() => host.files.write(path, source.snapshot(), format.ARCHIVE_MODE).catch(rethrowExplained));
  return { members: members.map(({ name, clientUrls }) => ({ name, clientUrls })) };
}

/**
 * Collects the backup, and calls `use` with the archive's bytes. The snapshot goes to a scratch folder in `directory`
 * first, since tar needs an entry's size before its content.
 */
async function withArchive(
  context: Context,
  request: BackupRequest,
  directory: string,
  use: (archive: AsyncIterable<Buffer>, index: format.BackupIndex, scratch: string) => Promise<void>,
): Promise<format.BackupIndex> {
  const { host } = context;
  const { installed, settings, generated } = request;
  const { tree, gaps: fileGaps, volumes, otherPodFiles } = await filesToBackUp(host.files, installed, settings);
  const isExternal = !installed.manifests.etcd && !settings.cluster.etcd.local;
  const gaps = [...(request.gaps ?? []), ...(isExternal ? [format.EXTERNAL_ETCD] : []), ...fileGaps];
  checkGaps(context, request, gaps);
  const createdAt = timestamp(host.clock.now());

  return withScratch(host.files, directory, async (scratch) => {
    const { copies, busy } = await copyBusyFiles(host, otherPodFiles, scratch);
    const busyGaps = busy.map((path): format.Gap => ({
      kind: 'other-pod',
      cause: `${path} kept changing while it was being read.`,
    }));
    checkGaps(context, request, busyGaps);
    gaps.push(...busyGaps);
    for (const path of busy) delete tree.files[path];
    const snapshot = installed.manifests.etcd && join(scratch, 'snapshot.db');
    const etcd = snapshot ? await saveSnapshot(context, snapshot) : undefined;
    const formatVersion = format.BACKUP_FORMAT_VERSION;
    const index = { formatVersion, createdAt, settings, generated, gaps, volumes, ...tree, etcd };
    await use(packArchive(host, index, snapshot, copies), index, scratch);
    return index;
  });
}

async function refuseToReplaceComplete(host: Host, path: string): Promise<void> {
  if (!(await host.files.exists(path))) return;
  const present = await attemptRead(() => readBackup(host, path));
  const isDamaged = present.status === 'unreadable' && present.failure.findings[0]?.id === 'backup-damaged';
  if (isDamaged || present.value?.index.gaps.length) return;
  const what = present.value ? 'is a complete backup' : 'may be a complete backup';
  throw failed('backup-incomplete', `${path} ${what}, so it was not overwritten with an incomplete one.`, {
    remedies: [advice('Choose another file name.')],
  });
}

/** Writes the archive in one step. It belongs to the caller, even if it replaces another user's file. */
export async function writeBackup(context: Context, path: string, request: BackupRequest): Promise<format.BackupIndex> {
  const { host } = context;
  const destination = (await host.files.realPath(path)) ?? path;
  return withArchive(context, request, dirname(destination), async (archive, index, scratch) => {
    if (index.gaps.length > 0) await refuseToReplaceComplete(host, path);
    const staged = join(scratch, 'backup.tar.gz');
    context.progress(`writing ${path}`);
    await host.files.write(staged, await unlessPreview(host, () => archive), format.ARCHIVE_MODE);
    await host.files.move(staged, destination);
  });
}

/** Hands the archive's bytes to `send`. */
export function sendBackup(
  context: Context,
  send: (archive: AsyncIterable<Buffer>) => Promise<void>,
  request: BackupRequest,
): Promise<format.BackupIndex> {
  return withArchive(context, request, STATE_DIR, (archive) => context.host.settle(() => send(archive)));
}
