import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import {
  CHECKSUMS_ENTRY,
  entriesOf,
  findBadEntry,
  hashing,
  scanEntries,
  whyUnreadable,
  type ArchiveEntry,
  type ScannedEntry,
} from '../../host/archive.ts';
import type { Host } from '../../host/host.ts';
import { invalid, refused, type Failure } from '../../model/failure.ts';
import { dig, tryParseJson } from '../../model/json.ts';
import { MANIFESTS_DIR } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { kubeletClientPem, kubeletPkiDir } from '../../pki/kubelet-credentials.ts';
import { MAX_MANIFEST_BYTES } from './contents.ts';
import * as format from './format.ts';
import { isKubeletFile } from './kubelet-files.ts';

/** An archive that has been read to its end and verified. */
export interface Backup {
  path: string;
  /** What messages call it. */
  name: string;
  index: format.BackupIndex;
  /** The few files that a restore inspects: the manifests, the kubelet's, and some certificates. */
  texts: Map<string, string>;
  /** By the name of the entry. */
  entries: Map<string, ScannedEntry>;
  /** Identifies this archive. */
  checksum: string;
}

const MAX_BYTES_IN_MEMORY = 128 << 20;
const CERTIFICATES = ['ca.crt', 'etcd/ca.crt', 'etcd/healthcheck-client.crt', 'etcd/healthcheck-client.key'];

function damaged(name: string, why: string): Failure {
  return refused('backup-damaged', `${name} is not a valid backup: ${why}.`, {
    remedies: [advice('Use another copy of it, or an earlier backup.')],
  });
}

function parseIndex(name: string, text = ''): format.BackupIndex {
  const document = tryParseJson(text);
  const version = dig(document, 'formatVersion');
  if (typeof version === 'number' && version > format.BACKUP_FORMAT_VERSION) {
    const cause = `${name} has format ${version}, but this version of nodeboot supports only formats up to ${format.BACKUP_FORMAT_VERSION}.`;
    throw refused('backup-too-new', cause, {
      remedies: [advice('Use the version of nodeboot that wrote it, or a newer one.')],
    });
  }
  const index = format.toIndex(document);
  if (!index) throw damaged(name, `it has no valid ${format.INDEX_ENTRY}`);
  return index;
}

function scan(host: Host, path: string, label: string): Promise<Pick<Backup, 'texts' | 'entries'>> {
  return scanEntries(entriesOf(host, path, createGunzip()), {
    keeps: (name) => name === format.INDEX_ENTRY,
    maxBytes: MAX_BYTES_IN_MEMORY,
    damaged: (why) => damaged(label, why),
  }).catch((error: unknown) => {
    throw damaged(label, whyUnreadable(host, error, 'tar.gz'));
  });
}

/** Streams these entries, in the archive's order. It is read again, and may have been replaced meanwhile. */
export async function* readEntries(host: Host, backup: Backup, names: string[]): AsyncGenerator<ArchiveEntry> {
  const changed = damaged(backup.name, 'it changed while it was being read');
  async function* checked({ name, chunks }: ArchiveEntry): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    yield* hashing(chunks, hash);
    if (hash.digest('hex') !== backup.entries.get(name)?.checksum) throw changed;
  }
  const left = new Set(names);
  if (left.size === 0) return;
  for await (const entry of entriesOf(host, backup.path, createGunzip())) {
    if (left.delete(entry.name)) yield { ...entry, chunks: checked(entry) };
    if (left.size === 0) return;
  }
  throw changed;
}

async function loadTexts(host: Host, backup: Backup): Promise<void> {
  const { cluster, node } = backup.index.settings;
  const credentials = [
    ...CERTIFICATES.map((name) => join(cluster.certificatesDir, name)),
    kubeletClientPem(kubeletPkiDir(node)),
  ];
  const sizeOf = (name: string): number => backup.entries.get(name)?.size ?? 0;
  const names = Object.keys(backup.index.files)
    .filter((path) => dirname(path) === MANIFESTS_DIR || isKubeletFile(path) || credentials.includes(path))
    .map((path) => format.FILES_PREFIX + path)
    .filter((name) => sizeOf(name) <= MAX_MANIFEST_BYTES);
  if (names.reduce((sum, name) => sum + sizeOf(name), 0) > MAX_BYTES_IN_MEMORY) {
    throw damaged(backup.name, 'its manifests are too large');
  }
  for await (const { name, chunks } of readEntries(host, backup, names)) {
    const content = await buffer(chunks);
    if (isUtf8(content)) backup.texts.set(name.slice(format.FILES_PREFIX.length), content.toString());
  }
}

/** Verifies the whole archive in bounded memory, and writes nothing. A damaged archive is refused. */
export async function readBackup(host: Host, path: string, name = path): Promise<Backup> {
  if ((await host.files.stat(path))?.type !== 'file') throw invalid('missing-input', `There is no file at ${path}.`);
  const { texts: listings, entries } = await scan(host, path, name);
  const index = parseIndex(name, listings.get(format.INDEX_ENTRY));
  const checksum = entries.get(CHECKSUMS_ENTRY)?.checksum;
  if (!checksum) throw damaged(name, `${CHECKSUMS_ENTRY} is missing`);
  const bad = findBadEntry(listings.get(CHECKSUMS_ENTRY) ?? '', entries);
  if (bad) throw damaged(name, bad);

  const odd = [index.files, index.directories, index.links].flatMap(Object.keys).find((one) => resolve(one) !== one);
  if (odd !== undefined) throw damaged(name, `${odd} is not a normalized absolute path`);
  const missing = [
    ...(index.etcd ? [format.SNAPSHOT_ENTRY] : []),
    ...Object.keys(index.files).map((file) => format.FILES_PREFIX + file),
  ].find((entry) => !entries.has(entry));
  if (missing) throw damaged(name, `${missing} is missing`);
  const backup = { path, name, index, texts: new Map<string, string>(), entries, checksum };
  await loadTexts(host, backup);
  return backup;
}

export function archivedPki({ index, texts }: Backup, name: string): string | undefined {
  return texts.get(join(index.settings.cluster.certificatesDir, name));
}
