import { basename } from 'node:path';
import { nearestRealPath, spaceAt } from '../../diagnosis/system/disks.ts';
import { mountHolding, readMounts } from '../../host/mounts.ts';
import { milliseconds, timestamp } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import { backupsOf } from '../../model/maintenance.ts';
import { listNames } from '../../model/names.ts';
import { describeBytes } from '../../model/quantity.ts';
import { advice } from '../../model/remedy.ts';
import { stampOf } from '../../node/copies.ts';
import { notCopiedMark, readScheduledBackups, type ScheduledBackups } from '../../state/scheduled-backups.ts';
import { readBackup } from '../backup/read.ts';
import { runNodeboot, type Duty, type MaintainContext } from './duty.ts';

/** What must stay free on etcd's disk: a few of its log files. */
const ETCD_RESERVE_BYTES = 256 << 20;
const COPY_TIMEOUT_MS = 3600_000;

function isOld({ host }: MaintainContext, { last, every }: ScheduledBackups): boolean {
  return host.clock.now() - (last?.createdMs ?? -Infinity) >= milliseconds(every);
}

/** The snapshot lies beside the archive for a while. Running out of space would be a worse way to find out for etcd. */
async function requireSpace({ host, installed }: MaintainContext, directory: string): Promise<void> {
  const { etcdDataDir = '/' } = installed;
  const { size = 0 } = (await host.files.stat(`${etcdDataDir}/member/snap/db`)) ?? {};
  const mounts = await readMounts(host.files);
  const diskOf = async (path: string): Promise<string | undefined> =>
    mountHolding(mounts, await nearestRealPath(host, path))?.source;
  const isShared = (await diskOf(directory)) === (await diskOf(etcdDataDir));
  const needed = isShared ? 2 * size + ETCD_RESERVE_BYTES : 0;
  const { freeBytes = Infinity } = (await spaceAt(host, directory)) ?? {};
  if (freeBytes >= needed) return;
  const cause = `The disk of ${directory} is too full: it has ${describeBytes(freeBytes)} free, and etcd and a backup need ${describeBytes(needed)}.`;
  throw failed('backup-no-space', cause, { remedies: [advice('Free some space there, or change backups.directory.')] });
}

async function takeBackup(context: MaintainContext, backups: ScheduledBackups): Promise<string> {
  const { host } = context;
  const { directory, prefix, archives, keep, command } = backups;
  const [staged, incomplete] = [`${prefix}unverified.tar.gz`, `${prefix}incomplete.tar.gz`];
  await host.files.makeDirectory(directory, 0o700);
  await host.files.remove(staged);
  await requireSpace(context, directory);
  const { findings } = await runNodeboot(context, ['backup', staged, '--allow-incomplete']);
  const { gaps } = (await readBackup(host, staged)).index;
  // A member that is cut off has the same old data each time.
  const gap = gaps.find(({ kind }) => kind !== 'other-pod') ?? findings.find(({ id }) => id === 'etcd-no-quorum');
  if (gap) {
    await host.files.move(staged, incomplete);
    throw failed('backup-incomplete', `${gap.cause} What could be backed up is in ${incomplete}.`);
  }

  const file = `${prefix}${stampOf(timestamp(host.clock.now()))}.tar.gz`;
  if (command?.length) await host.files.write(notCopiedMark(file), '', 0o600);
  await host.files.move(staged, file);
  const surplus = archives
    .filter((one) => one.file !== file)
    .toReversed()
    .slice(keep - 1);
  for (const path of [incomplete, ...surplus.flatMap((one) => [one.file, notCopiedMark(one.file)])])
    await host.files.remove(path);
  return `Wrote and verified ${file}.`;
}

async function copyAway({ host }: MaintainContext, command: string[], file: string): Promise<void> {
  // A service has no HOME, where such programs keep their credentials.
  const environment = { HOME: host.machine.environment['HOME'] || '/root' };
  await host.processes.change([...command, file], { environment, timeoutMs: COPY_TIMEOUT_MS });
  await host.files.remove(notCopiedMark(file));
  if (await host.files.exists(file)) return;
  throw failed('command-failed', `backups.command has removed ${file}, by which nodeboot knows when the next is due.`, {
    remedies: [advice('Have it copy the archive. `keep: 1` leaves only the newest on this host.')],
  });
}

export const backupDuty: Duty = {
  subject: 'Backup',
  isWanted: (settings) => backupsOf(settings) !== undefined,
  longestRetryMs: (settings) => milliseconds(backupsOf(settings)?.every ?? '0'),
  async isDue(context) {
    const backups = await readScheduledBackups(context.host, context.settings);
    if (!backups) return false;
    return isOld(context, backups) || (!!backups.command?.length && backups.archives.some((one) => one.awaitsCopy));
  },
  async run(context) {
    const backups = await readScheduledBackups(context.host, context.settings);
    return backups && isOld(context, backups) ? takeBackup(context, backups) : undefined;
  },
  async afterwards(context) {
    const { command = [], archives = [] } = (await readScheduledBackups(context.host, context.settings)) ?? {};
    const waiting = command.length > 0 ? archives.filter((one) => one.awaitsCopy).toReversed() : [];
    for (const { file } of waiting) await copyAway(context, command, file);
    return waiting.length > 0
      ? `backups.command succeeded for ${listNames(waiting.map(({ file }) => basename(file)))}.`
      : undefined;
  },
};
