// docs/backup.md describes this format. What a release wrote must open in every later one.
import type { ControlPlaneSettings } from '../../model/config.ts';

export const BACKUP_FORMAT_VERSION = 1;
export const ARCHIVE_MODE = 0o600;

/** The first entry. */
export const INDEX_ENTRY = 'backup.json';
export const SNAPSHOT_ENTRY = 'etcd/snapshot.db';
/** The last entry, in the form that `sha256sum -c` reads. It covers all the others. */
export const CHECKSUMS_ENTRY = 'SHA256SUMS';
/** A host's file is stored under this and its absolute path. */
export const FILES_PREFIX = 'files';

export interface BackupIndex {
  formatVersion: number;
  createdAt: string;
  settings: ControlPlaneSettings;
  /** Absent with external etcd, of which no snapshot is taken. */
  etcd?: { members: { name: string; clientUrls: string[] }[] };
  /** The permission bits of each file, by its path. */
  files: Record<string, number>;
}
