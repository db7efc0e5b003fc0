import { basename, dirname, join } from 'node:path';
import { codeOf } from '../model/failure.ts';
import type { Content, Disk, DiskSpace, FileInfo, Owner } from './disk.ts';
import type { Effect } from './host.ts';
import { MOUNTINFO, parseMounts } from './mounts.ts';

const CHUNK_BYTES = 1 << 20;
// ESRCH comes from the files of a process that has just exited.
const ABSENT = new Set(['ENOENT', 'ENOTDIR', 'ESRCH']);

async function unlessAbsent<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (ABSENT.has(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Node's error for a failed write has no path. */
function withPath(error: unknown, path: string): unknown {
  return error instanceof Error && codeOf(error) ? Object.assign(error, { path }) : error;
}

/**
 * Reads return undefined if the path is absent, and throw if it cannot be read. A change is atomic and durable by the
 * time it returns. A boolean result says whether anything changed.
 */
export class Files {
  readonly #disk: Disk;
  readonly #onEffect: (effect: Effect) => void;
  readonly #pending = new Map<string, Promise<unknown>>();

  constructor(disk: Disk, onEffect: (effect: Effect) => void = () => {}) {
    this.#disk = disk;
    this.#onEffect = onEffect;
  }

  async read(path: string): Promise<string | undefined> {
    return (await this.readBytes(path))?.toString();
  }

  /** For facts about the host, where what cannot be read is unknown and not an error. */
  tryRead(path: string): Promise<string | undefined> {
    return this.read(path).catch(() => undefined);
  }

  readBytes(path: string): Promise<Buffer | undefined> {
    return unlessAbsent(this.#disk.read(path));
  }

  readRange(path: string, offset: number, length: number): Promise<Buffer | undefined> {
    return unlessAbsent(this.#disk.readRange(path, offset, length));
  }

  /** A file of any size, or a part of it, in bounded memory. */
  async *chunks(path: string, { offset = 0, size = Infinity } = {}): AsyncGenerator<Buffer> {
    for (const end = offset + size; offset < end;) {
      const chunk = await this.#disk.readRange(path, offset, Math.min(CHUNK_BYTES, end - offset));
      if (chunk.length === 0) return;
      offset += chunk.length;
      yield chunk;
    }
  }

  /** The last whole lines of a log, at most `maxBytes` of them and none from before the offset `from`. */
  async tail(path: string, { from = 0, maxBytes = 256 << 10 } = {}): Promise<string[]> {
    const size = (await this.stat(path))?.size ?? 0;
    // A log that is shorter than the offset has been rotated since.
    const earliest = from > size ? 0 : from;
    const start = Math.max(earliest, size - maxBytes);
    const lines = (await this.readRange(path, start, size - start))?.toString().split('\n') ?? [];
    return lines.slice(start > earliest ? 1 : 0).filter((line) => line !== '');
  }

  stat(path: string): Promise<FileInfo | undefined> {
    return unlessAbsent(this.#disk.stat(path));
  }

  lstat(path: string): Promise<FileInfo | undefined> {
    return unlessAbsent(this.#disk.lstat(path));
  }

  async exists(path: string): Promise<boolean> {
    return (await this.stat(path)) !== undefined;
  }

  /** Those of the paths that exist, in the same order. */
  async existing(paths: string[]): Promise<string[]> {
    const found = await Promise.all(paths.map((path) => this.exists(path)));
    return paths.filter((_path, index) => found[index]);
  }

  /** Sorted names; none for an absent directory. */
  async list(directory: string): Promise<string[]> {
    return ((await unlessAbsent(this.#disk.list(directory))) ?? []).toSorted();
  }

  async readLink(path: string): Promise<string | undefined> {
    return (await this.lstat(path))?.type === 'symlink' ? unlessAbsent(this.#disk.readLink(path)) : undefined;
  }

  realPath(path: string): Promise<string | undefined> {
    return unlessAbsent(this.#disk.realPath(path));
  }

  space(path: string): Promise<DiskSpace | undefined> {
    return unlessAbsent(this.#disk.space(path));
  }

  writable(path: string): Promise<boolean> {
    return this.#disk.writable(path);
  }

  /** Makes the file hold this content with this mode, and this owner if one is given. */
  async ensure(path: string, content: string | Uint8Array, mode: number, owner?: Owner): Promise<boolean> {
    const same = (await this.readBytes(path))?.equals(Buffer.from(content)) === true;
    if (same) return [owner && (await this.chown(path, owner)), await this.chmod(path, mode)].includes(true);
    await this.write(path, content, mode, owner);
    return true;
  }

  /**
   * Replaces a file in one step. It keeps its owner unless another is given. A symbolic link stays, and the file that
   * it points to is replaced.
   */
  async write(path: string, content: Content, mode: number, owner?: Owner): Promise<void> {
    await this.#write(path, content, mode, owner ?? (await this.stat(path))?.owner);
  }

  /** `write` for a command's output, which belongs to the caller even if it replaces another user's file. */
  async writeAsCaller(path: string, content: Content, mode: number): Promise<void> {
    await this.#write(path, content, mode, undefined);
  }

  /** For a download, which is verified afterwards: unlike the other changes, it is neither atomic nor durable. */
  async append(path: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    await this.makeDirectory(dirname(path));
    this.#announce(`append to ${path}`);
    await this.#disk.append(path, content).catch((error: unknown) => {
      throw withPath(error, path);
    });
  }

  /** With its mode and owner. */
  async copy(from: string, to: string): Promise<void> {
    const { mode, owner } = await this.#disk.stat(from);
    await this.write(to, this.chunks(from), mode, owner);
  }

  /** Sets a value under /proc or /sys. */
  async setKernelValue(path: string, value: string): Promise<void> {
    this.#announce(`set ${path} to ${value}`);
    await this.#disk.overwrite(path, value);
  }

  async symlink(target: string, path: string): Promise<boolean> {
    if ((await this.readLink(path)) === target) return false;
    this.#announce(`link ${path} to ${target}`);
    await this.#replace(path, (temporary) => this.#disk.symlink(target, temporary));
    return true;
  }

  async chmod(path: string, mode: number): Promise<boolean> {
    if ((await this.#disk.stat(path)).mode === mode) return false;
    this.#announce(`set the mode of ${path} to ${mode.toString(8)}`);
    await this.#disk.chmod(path, mode);
    await this.#disk.sync(path);
    return true;
  }

  async chown(path: string, owner: Owner): Promise<boolean> {
    if (await this.#isOwnedBy(path, owner)) return false;
    this.#announce(`set the owner of ${path} to ${owner.uid}:${owner.gid}`);
    await this.#disk.chown(path, owner);
    await this.#disk.sync(path);
    return true;
  }

  /** Missing parents get mode 0755. A directory that exists keeps its mode. */
  makeDirectory(path: string, mode = 0o755): Promise<boolean> {
    return this.#serialize(`${path}/`, async () => {
      if (await this.exists(path)) return false;
      await this.makeDirectory(dirname(path));
      this.#announce(`create the directory ${path}`);
      await this.#disk.makeDirectory(path, mode).catch((error: unknown) => {
        // A service that was just started creates some of the same directories.
        if (codeOf(error) !== 'EEXIST') throw error;
      });
      await this.#disk.sync(dirname(path));
      return true;
    });
  }

  async move(from: string, to: string): Promise<void> {
    this.#announce(`move ${from} to ${to}`);
    await this.makeDirectory(dirname(to));
    await this.#disk.rename(from, to);
    for (const directory of new Set([dirname(to), dirname(from)])) await this.#disk.sync(directory);
  }

  /**
   * Removes a file, a link, or a directory with its contents. It never follows a link and never crosses a mount
   * point: with anything mounted at or below the path it removes nothing, and fails with `EBUSY`.
   */
  async remove(path: string): Promise<boolean> {
    const info = await this.lstat(path);
    if (!info) return false;
    if (info.type === 'directory') await this.#refuseMounts(path, { itself: true });
    this.#announce(`remove ${path}`);
    await this.#removeTree(path);
    await this.#disk.sync(dirname(path));
    return true;
  }

  /** Like `remove` for a directory's contents. The directory itself stays, and may be a mount point. */
  async empty(directory: string): Promise<boolean> {
    const names = (await this.list(directory)).filter((name) => name !== 'lost+found');
    if (names.length === 0) return false;
    await this.#refuseMounts(directory, { itself: false });
    this.#announce(`empty ${directory}`);
    for (const name of names) await this.#removeTree(join(directory, name));
    await this.#disk.sync(directory);
    return true;
  }

  /** The mount points strictly below a directory, deepest first. */
  async mountsBelow(directory: string): Promise<string[]> {
    const real = await this.realPath(directory);
    if (real === undefined) return [];
    return (await this.#mountPoints())
      .filter((point) => point.startsWith(join(real, '/')))
      .toSorted()
      .toReversed();
  }

  async #write(path: string, content: Content, mode: number, owner: Owner | undefined): Promise<void> {
    this.#announce(`write ${path}`);
    await this.#replace((await this.realPath(path)) ?? path, async (temporary) => {
      await this.#disk.create(temporary, content, mode);
      if (owner && !(await this.#isOwnedBy(temporary, owner))) await this.#disk.chown(temporary, owner);
      await this.#disk.sync(temporary);
    });
  }

  async #isOwnedBy(path: string, { uid, gid }: Owner): Promise<boolean> {
    const { owner } = await this.#disk.stat(path);
    return owner.uid === uid && owner.gid === gid;
  }

  async #mountPoints(): Promise<string[]> {
    // Not `read`: without the mount table, nothing may be deleted.
    return parseMounts((await this.#disk.read(MOUNTINFO)).toString()).map((mount) => mount.point);
  }

  async #refuseMounts(directory: string, { itself }: { itself: boolean }): Promise<void> {
    const mounted = itself && (await this.#mountPoints()).includes(await this.#disk.realPath(directory));
    const point = mounted ? directory : (await this.mountsBelow(directory))[0];
    if (point === undefined) return;
    const message = `EBUSY: ${point} is a mount point, and nodeboot never deletes across one`;
    throw Object.assign(new Error(message), { code: 'EBUSY', path: point });
  }

  async #removeTree(path: string): Promise<void> {
    const info = await this.lstat(path);
    if (info?.type !== 'directory') return unlessAbsent(this.#disk.unlink(path));
    for (const name of await this.list(path)) await this.#removeTree(join(path, name));
    return unlessAbsent(this.#disk.removeDirectory(path));
  }

  async #replace(path: string, make: (temporary: string) => Promise<void>): Promise<void> {
    // The kubelet ignores dot-files among its manifests. The name is fixed so that a rerun removes a leftover.
    const temporary = join(dirname(path), `.${basename(path)}.nodeboot`);
    await this.makeDirectory(dirname(path));
    await this.#serialize(path, async () => {
      if (await this.lstat(temporary)) await this.#disk.unlink(temporary);
      try {
        await make(temporary);
        await this.#disk.rename(temporary, path);
      } catch (error) {
        await this.#disk.unlink(temporary).catch(() => {});
        throw withPath(error, path);
      }
      await this.#disk.sync(dirname(path));
    });
  }

  /** Phases run concurrently, so changes to one path wait for each other. */
  #serialize<T>(key: string, change: () => Promise<T>): Promise<T> {
    const result = (this.#pending.get(key) ?? Promise.resolve()).then(change, change);
    this.#pending.set(key, result);
    return result;
  }

  #announce(summary: string): void {
    this.#onEffect({ kind: 'file', summary });
  }
}
