import { createHash } from 'node:crypto';
import { isAbsolute, normalize } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import type { Files } from '../../host/files.ts';
import { codeOf, Failure, invalid, messageOf, refused } from '../../model/failure.ts';
import { dig, isObject, tryParseJson } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { isSettings } from '../../node/journal.ts';
import { MAX_FILE_BYTES } from './contents.ts';
import * as format from './format.ts';

/** An archive that has been read to its end and found whole. */
export interface Backup {
  path: string;
  index: format.BackupIndex;
  files: Map<string, Buffer>;
  /** Tells this archive from any other. */
  checksum: string;
  snapshotChecksum?: string;
}

const MAX_BYTES_IN_MEMORY = 32 * MAX_FILE_BYTES;

function damaged(path: string, why: string): Failure {
  return refused('backup-damaged', `${path} is not a whole backup: ${why}.`, {
    remedies: [advice('Use another copy of it, or an earlier backup.')],
  });
}

async function* entriesOf(files: Files, path: string): AsyncGenerator<{ name: string; chunks: AsyncIterable<Buffer> }> {
  const archive = extract();
  // gzip's own checksum comes after the last entry.
  const ended = pipeline(Readable.from(files.chunks(path)), createGunzip(), archive);
  ended.catch(() => {});
  for await (const entry of archive) yield { name: entry.header.name, chunks: entry as AsyncIterable<Buffer> };
  await ended;
}

function parseIndex(path: string, content: Buffer | undefined): format.BackupIndex {
  const index = tryParseJson(content?.toString() ?? '');
  const version = dig(index, 'formatVersion');
  if (typeof version === 'number' && version > format.BACKUP_FORMAT_VERSION) {
    const cause = `${path} has format ${version}, and this nodeboot knows formats up to ${format.BACKUP_FORMAT_VERSION}.`;
    throw refused('backup-too-new', cause, { remedies: [advice('Use the nodeboot that wrote it, or a newer one.')] });
  }
  const isWhole =
    isSettings(dig(index, 'settings')) &&
    isObject(dig(index, 'settings', 'localAPIEndpoint')) &&
    isObject(dig(index, 'files'));
  if (version !== format.BACKUP_FORMAT_VERSION || !isWhole)
    throw damaged(path, `it has no ${format.INDEX_ENTRY} of nodeboot's`);
  return index as format.BackupIndex;
}

async function readEntries(
  files: Files,
  path: string,
): Promise<{ kept: Map<string, Buffer>; sums: Map<string, string> }> {
  const [kept, sums] = [new Map<string, Buffer>(), new Map<string, string>()];
  let bytes = 0;
  try {
    for await (const { name, chunks } of entriesOf(files, path)) {
      const hash = createHash('sha256');
      const parts: Buffer[] = [];
      for await (const chunk of chunks) {
        hash.update(chunk);
        if (name === format.SNAPSHOT_ENTRY) continue;
        if ((bytes += chunk.length) > MAX_BYTES_IN_MEMORY) throw damaged(path, 'its files are too large');
        parts.push(chunk);
      }
      // A directory comes from unpacking the archive and packing it again.
      if (name.endsWith('/')) continue;
      kept.set(name, Buffer.concat(parts));
      sums.set(name, hash.digest('hex'));
    }
  } catch (error) {
    if (error instanceof Failure || /^E[A-Z]+$/.test(codeOf(error) ?? '')) throw error;
    const why = codeOf(error) === 'Z_BUF_ERROR' ? 'it is cut short' : `it is no sound tar.gz (${messageOf(error)})`;
    throw damaged(path, why);
  }
  return { kept, sums };
}

function checkSums(path: string, listing: string, sums: Map<string, string>): void {
  const listed = new Map([...listing.matchAll(/^([0-9a-f]{64}) {2}(.+)$/gm)].map(([, sum, name = '']) => [name, sum]));
  for (const name of new Set([...listed.keys(), ...sums.keys()])) {
    if (name === format.CHECKSUMS_ENTRY || listed.get(name) === sums.get(name)) continue;
    throw damaged(path, `${name} ${sums.has(name) ? 'does not match its checksum' : 'is missing'}`);
  }
}

/** Reads all of it and writes nothing. Whatever is wrong with it is a refusal. */
export async function readBackup(files: Files, path: string): Promise<Backup> {
  if ((await files.stat(path))?.type !== 'file') throw invalid('missing-input', `There is no file at ${path}.`);
  const { kept, sums } = await readEntries(files, path);
  const index = parseIndex(path, kept.get(format.INDEX_ENTRY));
  const checksum = sums.get(format.CHECKSUMS_ENTRY);
  if (!checksum) throw damaged(path, `${format.CHECKSUMS_ENTRY} is missing`);
  checkSums(path, kept.get(format.CHECKSUMS_ENTRY)?.toString() ?? '', sums);

  const snapshotChecksum = sums.get(format.SNAPSHOT_ENTRY);
  if (index.etcd && !snapshotChecksum) throw damaged(path, `${format.SNAPSHOT_ENTRY} is missing`);
  const contents = Object.keys(index.files).map((file): [string, Buffer] => {
    const content = kept.get(format.FILES_PREFIX + file);
    if (!isAbsolute(file) || normalize(file) !== file) throw damaged(path, `${file} is not a plain absolute path`);
    if (!content) throw damaged(path, `${format.FILES_PREFIX}${file} is missing`);
    return [file, content];
  });
  return { path, index, files: new Map(contents), checksum, snapshotChecksum };
}

/** Reads the archive again, which may have been replaced meanwhile. */
export async function* snapshotOf(files: Files, { path, snapshotChecksum }: Backup): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const { name, chunks } of entriesOf(files, path)) {
    for await (const chunk of chunks) {
      if (name !== format.SNAPSHOT_ENTRY) continue;
      hash.update(chunk);
      yield chunk;
    }
  }
  if (hash.digest('hex') !== snapshotChecksum) throw damaged(path, 'it changed while it was being read');
}
