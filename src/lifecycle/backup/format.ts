// docs/formats.md describes this format. What a release wrote must open in every later one.
import * as z from 'zod';
import type { Owner } from '../../host/disk.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { storedSettings, type Generated } from '../../state/journal.ts';

export const BACKUP_FORMAT_VERSION = 2;
export const ARCHIVE_MODE = 0o600;

/** The first entry. */
export const INDEX_ENTRY = 'backup.json';
export const SNAPSHOT_ENTRY = 'etcd/snapshot.db';
/** A host's file is stored under this and its absolute path. */
export const FILES_PREFIX = 'files';

export interface Permissions {
  mode: number;
  /** Format 1 has none. */
  owner?: Owner;
}

/** Something that a restored control plane needs, and that the archive lacks. */
export interface Gap {
  kind: 'file' | 'settings' | 'external-etcd' | 'other-pod';
  cause: string;
}

export const EXTERNAL_ETCD: Gap = {
  kind: 'external-etcd',
  cause: 'etcd is external, so the backup does not include its data.',
};

/** By the paths that the components use, which may lead through links. */
export interface FileTree {
  files: Record<string, Permissions>;
  directories: Record<string, Permissions>;
  /** The target of each symbolic link. What it leads to is in `files` or `directories`, under the link's own path. */
  links: Record<string, string>;
}

export interface BackupIndex extends FileTree {
  formatVersion: number;
  createdAt: string;
  settings: ControlPlaneSettings;
  /** Absent if there is no snapshot. */
  etcd?: { members: { name: string; clientUrls: string[] }[] };
  gaps: Gap[];
  /** Each volume that another static pod writes to, with the paths that are archived only because of it. */
  volumes?: Record<string, string[]>;
  /** From the journal, so that a restored node can still detect manual edits. */
  generated?: Generated;
}

interface BackupIndexV1 extends Omit<BackupIndex, keyof FileTree | 'gaps'> {
  /** The mode of each. */
  files: Record<string, number>;
}

function fromFormat1({ files, ...rest }: BackupIndexV1): BackupIndex {
  return {
    ...rest,
    files: Object.fromEntries(Object.entries(files).map(([path, mode]) => [path, { mode }])),
    directories: {},
    links: {},
    gaps: rest.etcd ? [] : [EXTERNAL_ETCD],
  };
}

const settings = storedSettings.extend({ localAPIEndpoint: z.object({}) });
const permissions = z.object({ mode: z.int(), owner: z.object({ uid: z.int(), gid: z.int() }) });

const format1 = z.object({ formatVersion: z.literal(1), settings, files: z.record(z.string(), z.int()) });
const format2 = z.object({
  formatVersion: z.literal(2),
  settings,
  files: z.record(z.string(), permissions),
  directories: z.record(z.string(), permissions),
  links: z.record(z.string(), z.string()),
  volumes: z.record(z.string(), z.array(z.unknown())).nullish(),
  gaps: z.array(z.object({ cause: z.string().min(1) })),
});

/** An index of any known format in the current one, with its unknown keys. Undefined if it is not valid. */
export function toIndex(document: unknown): BackupIndex | undefined {
  if (format1.safeParse(document).success) return fromFormat1(document as BackupIndexV1);
  return format2.safeParse(document).success ? (document as BackupIndex) : undefined;
}
