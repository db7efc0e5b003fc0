import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { dirname, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import type { Host } from '../../host/host.ts';
import { codeOf, Failure, invalid, messageOf, refused } from '../../model/failure.ts';
import { dig, tryParseJson } from '../../model/json.ts';
import { MANIFESTS_DIR } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { kubeletClientPem, kubeletPkiDir } from '../../pki/kubelet-credentials.ts';
import { MAX_MANIFEST_BYTES } from './contents.ts';
import * as format from './format.ts';
import { isKubeletFile } from './kubelet-files.ts';
import { hashing } from './pack.ts';

/** An archive that has been read to its end and verified. */
export interface Backup {
  path: string;
  /** What messages call it. */
  name: string;
  index: format.BackupIndex;
  /** The few files that a restore inspects: the manifests, the kubelet's, and some certificates. */
  texts: Map<string, string>;
  /** By the name of the entry. */
  entries: Map<string, { size: number; checksum: string }>;
  /** Identifies this archive. */
  checksum: string;
}

interface ArchiveEntry {
  name: string;
  chunks: AsyncIterable<Buffer>;
}

const MAX_BYTES_IN_MEMORY = 128 << 20;
const CERTIFICATES = ['ca.crt', 'etcd/ca.crt', 'etcd/healthcheck-client.crt', 'etcd/healthcheck-client.key'];

function damaged(name: string, why: string): Failure {
  return refused('backup-damaged', `${name} is not a valid backup: ${why}.`, {
    remedies: [advice('Use another copy of it, or an earlier backup.')],
  });
}

async function* entriesOf({ files, signal }: Host, path: string): AsyncGenerator<ArchiveEntry> {
  const archive = extract();
  // gzip's own checksum comes after the last entry.
  const ended = pipeline(Readable.from(files.chunks(path), { objectMode: false }), createGunzip(), archive, { signal });
  ended.catch(() => {});
  for await (const entry of archive) {
    yield { name: entry.header.name, chunks: entry as AsyncIterable<Buffer> };
    entry.resume();
  }
  await ended;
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

async function scan(host: Host, path: string, label: string): Promise<Pick<Backup, 'texts' | 'entries'>> {
  const listings = new Map<string, string>();
  const entries: Backup['entries'] = new Map();
  try {
    for await (const { name, chunks } of entriesOf(host, path)) {
      const isListing = name === format.INDEX_ENTRY || name === format.CHECKSUMS_ENTRY;
      const hash = createHash('sha256');
      const parts: Buffer[] = [];
      let size = 0;
      for await (const chunk of hashing(chunks, hash)) {
        size += chunk.length;
        if (isListing && size > MAX_BYTES_IN_MEMORY) throw damaged(label, `${name} is too large`);
        if (isListing) parts.push(chunk);
      }
      // A directory comes from unpacking the archive and packing it again.
      if (name.endsWith('/')) continue;
      if (entries.has(name)) throw damaged(label, `it contains ${name} twice`);
      if (isListing) listings.set(name, Buffer.concat(parts).toString());
      entries.set(name, { size, checksum: hash.digest('hex') });
    }
  } catch (error) {
    host.signal.throwIfAborted();
    if (error instanceof Failure || /^E[A-Z]+$/.test(codeOf(error) ?? '')) throw error;
    const why =
      codeOf(error) === 'Z_BUF_ERROR' ? 'it is truncated' : `it is not a valid tar.gz file (${messageOf(error)})`;
    throw damaged(label, why);
  }
  return { texts: listings, entries };
}

function checkSums(label: string, listing: string, entries: Backup['entries']): void {
  const listed = new Map([...listing.matchAll(/^([0-9a-f]{64}) {2}(.+)$/gm)].map(([, sum, name = '']) => [name, sum]));
  for (const name of new Set([...listed.keys(), ...entries.keys()])) {
    if (name === format.CHECKSUMS_ENTRY || listed.get(name) === entries.get(name)?.checksum) continue;
    throw damaged(label, `${name} ${entries.has(name) ? 'does not match its checksum' : 'is missing'}`);
  }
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
  for await (const entry of entriesOf(host, backup.path)) {
    if (left.delete(entry.name)) yield { name: entry.name, chunks: checked(entry) };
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
  const checksum = entries.get(format.CHECKSUMS_ENTRY)?.checksum;
  if (!checksum) throw damaged(name, `${format.CHECKSUMS_ENTRY} is missing`);
  checkSums(name, listings.get(format.CHECKSUMS_ENTRY) ?? '', entries);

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
