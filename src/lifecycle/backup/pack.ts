import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { packEntries, textEntry, withChecksums, type NewEntry } from '../../host/archive.ts';
import type { Host } from '../../host/host.ts';
import { codeOf, failed, Failure } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import * as format from './format.ts';

const COPY_ATTEMPTS = 3;

/** A file's content, which throws if the file changes while it is read. */
async function stableContent({ files, signal }: Host, path: string): Promise<Omit<NewEntry, 'name'>> {
  const changed = failed('backup-incomplete', `${path} changed while it was being read.`, {
    remedies: [advice('Run the command again.')],
  });
  const before = await files.stat(path);
  if (!before) throw changed;
  async function* content(size: number): AsyncGenerator<Buffer> {
    let left = size;
    for await (const chunk of files.chunks(path)) {
      signal.throwIfAborted();
      if ((left -= chunk.length) < 0) break;
      yield chunk;
    }
    if (left !== 0 || (await files.stat(path))?.modifiedMs !== before?.modifiedMs) throw changed;
  }
  return { size: before.size, content: content(before.size) };
}

async function tryCopy(host: Host, from: string, to: string): Promise<boolean> {
  for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    try {
      await host.files.write(to, (await stableContent(host, from)).content, format.ARCHIVE_MODE);
      return true;
    } catch (error) {
      host.signal.throwIfAborted();
      if (!(error instanceof Failure) && codeOf(error) !== 'ENOENT') throw error;
    }
  }
  return false;
}

/**
 * The index comes first in an archive, so files that may change are copied into `scratch` beforehand. Those that keep
 * changing, or have disappeared, are `busy`. A preview copies none.
 */
export async function copyBusyFiles(
  host: Host,
  paths: string[],
  scratch: string,
): Promise<{ copies: Map<string, string>; busy: string[] }> {
  const copies = new Map<string, string>();
  const busy: string[] = [];
  await host.settle(async () => {
    for (const path of paths) {
      const copy = join(scratch, String(copies.size));
      if (await tryCopy(host, path, copy)) copies.set(path, copy);
      else busy.push(path);
    }
  });
  return { copies, busy };
}

/**
 * The archive of the files that the index lists, in bounded memory. `snapshot` is the path of an etcd snapshot, and
 * `copies` maps a file to the copy that is read instead.
 */
export async function* packArchive(
  host: Host,
  index: format.BackupIndex,
  snapshot?: string,
  copies = new Map<string, string>(),
): AsyncGenerator<Buffer> {
  async function* entries(): AsyncGenerator<NewEntry> {
    yield textEntry(format.INDEX_ENTRY, `${JSON.stringify(index, null, 2)}\n`);
    for (const path of Object.keys(index.files))
      yield { name: format.FILES_PREFIX + path, ...(await stableContent(host, copies.get(path) ?? path)) };
    if (snapshot) yield { name: format.SNAPSHOT_ENTRY, ...(await stableContent(host, snapshot)) };
  }
  const header = { mode: format.ARCHIVE_MODE, mtime: new Date(index.createdAt) };
  const compressed = createGzip({ level: 1 });
  const packed = pipeline(packEntries(withChecksums(entries()), header), compressed);
  packed.catch(() => {});
  yield* compressed as AsyncIterable<Buffer>;
  await packed;
}
