import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack, type Pack } from 'tar-stream';
import type { Host } from '../../host/host.ts';
import { failed } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import * as format from './format.ts';

interface Entry {
  name: string;
  size: number;
  content: Iterable<Buffer> | AsyncIterable<Buffer>;
}

function textEntry(name: string, text: string): Entry {
  const content = Buffer.from(text);
  return { name, size: content.length, content: [content] };
}

/** A file's content, which throws if the file changes while it is read. */
export async function stableContent(
  { files, signal }: Host,
  path: string,
): Promise<{ size: number; content: AsyncIterable<Buffer> }> {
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

async function fill(
  archive: Pack,
  host: Host,
  index: format.BackupIndex,
  snapshot: string | undefined,
  copies: Map<string, string>,
): Promise<void> {
  const mtime = new Date(index.createdAt);
  let checksums = '';
  const add = async ({ name, size, content }: Entry): Promise<void> => {
    const hash = createHash('sha256');
    async function* hashed(): AsyncGenerator<Buffer> {
      for await (const chunk of content) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(
      Readable.from(hashed(), { objectMode: false }),
      archive.entry({ name, size, mode: format.ARCHIVE_MODE, mtime }),
    );
    checksums += `${hash.digest('hex')}  ${name}\n`;
  };
  await add(textEntry(format.INDEX_ENTRY, `${JSON.stringify(index, null, 2)}\n`));
  for (const path of Object.keys(index.files)) {
    await add({ name: format.FILES_PREFIX + path, ...(await stableContent(host, copies.get(path) ?? path)) });
  }
  if (snapshot) await add({ name: format.SNAPSHOT_ENTRY, ...(await stableContent(host, snapshot)) });
  await add(textEntry(format.CHECKSUMS_ENTRY, checksums));
  archive.finalize();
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
  const [archive, compressed] = [pack(), createGzip({ level: 1 })];
  const packed = pipeline(archive, compressed);
  packed.catch(() => {});
  const filled = fill(archive, host, index, snapshot, copies);
  filled.catch((error: Error) => archive.destroy(error));
  yield* compressed as AsyncIterable<Buffer>;
  await Promise.all([filled, packed]);
}
