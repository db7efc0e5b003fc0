import * as fs from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { Disk, FileInfo } from '../disk.ts';

const STANDARD_INPUT = '/dev/stdin';

function infoOf(stats: fs.Stats): FileInfo {
  const types = { file: stats.isFile(), directory: stats.isDirectory(), symlink: stats.isSymbolicLink() };
  const type = (['file', 'directory', 'symlink'] as const).find((name) => types[name]);
  return {
    type: type ?? (stats.isSocket() ? 'socket' : 'other'),
    mode: stats.mode & 0o7777,
    owner: { uid: stats.uid, gid: stats.gid },
    size: stats.size,
    modifiedMs: stats.mtimeMs,
    inode: stats.ino,
  };
}

async function readRange(path: string, offset: number, length: number): Promise<Buffer> {
  const file = await open(path);
  const buffer = Buffer.allocUnsafe(length);
  let filled = 0;
  try {
    while (filled < length) {
      // A pipe cannot seek, so a read from the start gives no position.
      const { bytesRead } = await file.read(buffer, filled, length - filled, offset === 0 ? null : offset + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
  } finally {
    await file.close();
  }
  return buffer.subarray(0, filled);
}

/** Not opened by name, which fails when it is a socket, as under ssh. */
async function readStandardInput(length: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= length) break;
  }
  return Buffer.concat(chunks).subarray(0, length);
}

// Small calls are made synchronously. Each takes microseconds, while the thread pool, which competes with key
// generation and a starting control plane, takes milliseconds.
export const realDisk: Disk = {
  read: async (path) => fs.readFileSync(path),
  readRange: (path, offset, length) =>
    path === STANDARD_INPUT ? readStandardInput(length) : readRange(path, offset, length),
  stat: async (path) => infoOf(fs.statSync(path)),
  lstat: async (path) => infoOf(fs.lstatSync(path)),
  list: async (directory) => fs.readdirSync(directory),
  readLink: async (path) => fs.readlinkSync(path),
  realPath: async (path) => fs.realpathSync.native(path),
  space: async (path) => {
    const { bsize, blocks, bavail, files, ffree } = await fs.promises.statfs(path);
    return { totalBytes: bsize * blocks, freeBytes: bsize * bavail, totalInodes: files, freeInodes: ffree };
  },
  writable: (path) =>
    fs.promises.access(path, fs.constants.W_OK).then(
      () => true,
      () => false,
    ),

  create: async (path, content, mode) => {
    const options = { flag: 'wx', mode };
    if (typeof content === 'string' || content instanceof Uint8Array) fs.writeFileSync(path, content, options);
    else await writeFile(path, content, options);
    // The umask may have cleared some bits.
    fs.chmodSync(path, mode);
  },
  append: (path, content) => writeFile(path, content, { flag: 'a', mode: 0o644 }),
  overwrite: async (path, content) => fs.writeFileSync(path, content, { flag: 'r+' }),
  makeDirectory: async (path, mode) => {
    fs.mkdirSync(path, mode);
    fs.chmodSync(path, mode);
  },
  symlink: async (target, path) => fs.symlinkSync(target, path),
  rename: async (from, to) => fs.renameSync(from, to),
  chmod: async (path, mode) => fs.chmodSync(path, mode),
  chown: async (path, { uid, gid }) => fs.chownSync(path, uid, gid),
  unlink: (path) => fs.promises.unlink(path),
  removeDirectory: (path) => fs.promises.rmdir(path),
  sync: async (path) => {
    const descriptor = fs.openSync(path, 'r');
    await promisify(fs.fsync)(descriptor).finally(() => fs.closeSync(descriptor));
  },
};
