// Tar archives whose last entry has the checksums of the others, as backups and bundles are. All in bounded memory.
import { createHash, type Hash } from 'node:crypto';
import { Readable, type Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { extract, pack, type Header } from 'tar-stream';
import { codeOf, Failure, messageOf } from '../model/failure.ts';
import type { Host } from './host.ts';

/** In the form that `sha256sum -c` reads. */
export const CHECKSUMS_ENTRY = 'SHA256SUMS';

export interface NewEntry {
  name: string;
  size: number;
  content: AsyncIterable<Buffer>;
}

export interface ArchiveEntry extends Pick<Header, 'name' | 'type' | 'mode' | 'size'> {
  /** Where its content starts in the uncompressed archive. */
  offset: number;
  chunks: AsyncIterable<Buffer>;
}

export interface ScannedEntry {
  offset: number;
  size: number;
  checksum: string;
}

export function textEntry(name: string, text: string): NewEntry {
  return { name, size: Buffer.byteLength(text), content: Readable.from(Buffer.from(text)) };
}

export async function fileEntry({ files }: Host, name: string, path: string): Promise<NewEntry> {
  return { name, size: (await files.stat(path))?.size ?? 0, content: files.chunks(path) };
}

/** Passes the chunks on, and adds each to `hash`. */
export async function* hashing(chunks: AsyncIterable<Buffer>, hash: Hash): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
}

export function packEntries(
  entries: AsyncIterable<NewEntry> | NewEntry[],
  header: Partial<Pick<Header, 'mode' | 'mtime'>> = {},
): Readable {
  const archive = pack();
  const fill = async (): Promise<void> => {
    for await (const { name, size, content } of entries)
      await pipeline(Readable.from(content, { objectMode: false }), archive.entry({ name, size, ...header }));
    archive.finalize();
  };
  fill().catch((error: Error) => archive.destroy(error));
  return Readable.from(archive, { objectMode: false });
}

/** Each entry must be read before the next one is asked for. */
export async function* withChecksums(entries: AsyncIterable<NewEntry> | NewEntry[]): AsyncGenerator<NewEntry> {
  let checksums = '';
  for await (const entry of entries) {
    const hash = createHash('sha256');
    yield { ...entry, content: hashing(entry.content, hash) };
    checksums += `${hash.digest('hex')}  ${entry.name}\n`;
  }
  yield textEntry(CHECKSUMS_ENTRY, checksums);
}

export async function* entriesOf(
  { files, signal }: Host,
  path: string,
  decompress?: Transform,
): AsyncGenerator<ArchiveEntry> {
  const archive = extract();
  const source = Readable.from(files.chunks(path), { objectMode: false });
  // gzip's own checksum comes after the last entry.
  const ended = decompress ? pipeline(source, decompress, archive, { signal }) : pipeline(source, archive, { signal });
  ended.catch(() => {});
  for await (const entry of archive) {
    const { name, type, mode, size, byteOffset } = entry.header as Header & { byteOffset: number };
    yield { name, type, mode, size, offset: byteOffset, chunks: entry as AsyncIterable<Buffer> };
    entry.resume();
  }
  await ended;
}

/** Why unpacking the entry could write outside the archive's folder. */
export function whyUnsafe({ name, type }: ArchiveEntry): string | undefined {
  if (name.startsWith('/') || name.split('/').includes('..')) return `its entry ${name} points outside its folder`;
  return type === 'file' || type === 'directory' ? undefined : `its entry ${name} is a ${type}, not a file`;
}

/** For an error of `entriesOf`: why the archive cannot be read, in words that follow its name. Rethrows any other. */
export function whyUnreadable({ signal }: Host, error: unknown, format: string): string {
  signal.throwIfAborted();
  if (error instanceof Failure || /^E[A-Z]+$/.test(codeOf(error) ?? '')) throw error;
  const isCut = codeOf(error) === 'Z_BUF_ERROR' || messageOf(error) === 'Unexpected end of data';
  return isCut ? 'it is truncated' : `it is not a valid ${format} file (${messageOf(error)})`;
}

export interface ScanOptions {
  /** Whether to keep this entry's text, besides that of the checksums. */
  keeps(this: void, name: string): boolean;
  /** For each such text. */
  maxBytes: number;
  damaged(this: void, why: string): Failure;
}

/** Reads each entry once, for its size and checksum. */
export async function scanEntries(
  archive: AsyncIterable<ArchiveEntry>,
  { keeps, maxBytes, damaged }: ScanOptions,
): Promise<{ entries: Map<string, ScannedEntry>; texts: Map<string, string> }> {
  const [entries, texts] = [new Map<string, ScannedEntry>(), new Map<string, string>()];
  for await (const { name, offset, chunks } of archive) {
    const isKept = name === CHECKSUMS_ENTRY || keeps(name);
    const hash = createHash('sha256');
    const parts: Buffer[] = [];
    let size = 0;
    for await (const chunk of hashing(chunks, hash)) {
      size += chunk.length;
      if (isKept && size > maxBytes) throw damaged(`${name} is too large`);
      if (isKept) parts.push(chunk);
    }
    // A directory comes from unpacking the archive and packing it again.
    if (name.endsWith('/')) continue;
    if (entries.has(name)) throw damaged(`it contains ${name} twice`);
    if (isKept) texts.set(name, Buffer.concat(parts).toString());
    entries.set(name, { offset, size, checksum: hash.digest('hex') });
  }
  return { entries, texts };
}

/** By name. It skips other lines, such as those of a signature around the list. */
export function parseChecksums(listing: string): Map<string, string> {
  const lines = [...listing.matchAll(/^([0-9a-f]{64}) [ *]?(.+)$/gim)];
  return new Map(lines.map(([, sum = '', name = '']) => [name, sum.toLowerCase()]));
}

/** What is wrong with the first entry that is missing, unlisted or changed. */
export function findBadEntry(listing: string, entries: Map<string, ScannedEntry>): string | undefined {
  const listed = parseChecksums(listing);
  const name = [...listed.keys(), ...entries.keys()].find(
    (one) => one !== CHECKSUMS_ENTRY && listed.get(one) !== entries.get(one)?.checksum,
  );
  return name && `${name} ${entries.has(name) ? 'does not match its checksum' : 'is missing'}`;
}
