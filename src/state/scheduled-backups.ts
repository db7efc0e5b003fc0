// The archives of scheduled backups. Their names are the only record of them.
import { join } from 'node:path';
import type { Host } from '../host/host.ts';
import type { BackupSettings, NodeSettings } from '../model/config.ts';
import { backupsOf } from '../model/maintenance.ts';
import { caFingerprint, caOnDisk } from './node-state.ts';

export interface ScheduledBackup {
  file: string;
  createdMs: number;
  /** Whether `backups.command` has yet to succeed for it. */
  awaitsCopy: boolean;
}

export interface ScheduledBackups extends BackupSettings {
  /** What the paths of this node's archives begin with. It tells them from an earlier cluster's, and another node's. */
  prefix: string;
  /** The oldest first. */
  archives: ScheduledBackup[];
  /** One from the future, after the clock was set back, does not count. */
  last?: ScheduledBackup;
}

const NAME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z\.tar\.gz$/;

/** An empty file beside an archive. */
export function notCopiedMark(file: string): string {
  return `${file}.not-copied`;
}

/** Undefined without the setting. */
export async function readScheduledBackups(host: Host, settings: NodeSettings): Promise<ScheduledBackups | undefined> {
  const backups = backupsOf(settings);
  if (!backups) return undefined;
  const cluster = caFingerprint(await caOnDisk(host, settings.cluster.certificatesDir))?.slice(-8) ?? '';
  const prefix = join(backups.directory, `${settings.node.name}-${cluster}-`);
  const paths = (await host.files.list(backups.directory)).map((name) => join(backups.directory, name));
  const archives = paths.toSorted().flatMap((file) => {
    const name = file.startsWith(prefix) ? file.slice(prefix.length) : '';
    const createdMs = NAME.test(name) ? Date.parse(name.replace(NAME, '$1-$2-$3T$4:$5:$6Z')) : NaN;
    return Number.isNaN(createdMs) ? [] : { file, createdMs, awaitsCopy: paths.includes(notCopiedMark(file)) };
  });
  return { ...backups, prefix, archives, last: archives.findLast(({ createdMs }) => createdMs <= host.clock.now()) };
}
