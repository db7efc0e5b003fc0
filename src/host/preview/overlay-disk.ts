import { basename, dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { codeOf } from '../../model/failure.ts';
import type { Content, Disk, DiskSpace, FileInfo, Owner } from '../disk.ts';
import { MOUNTINFO, parseMounts } from '../mounts.ts';

export type Entry =
  | { type: 'file'; mode: number; content: Buffer; owner?: Owner }
  /** Created in the overlay, so it hides whatever the lower disk has below that path. */
  | { type: 'directory'; mode: number; owner?: Owner }
  | { type: 'symlink'; target: string }
  /** The lower disk's file or directory at `from`, moved here or given another mode or owner. */
  | { type: 'lower'; from: string; mode?: number; owner?: Owner }
  | { type: 'removed' };

const MAX_LINKS = 40;
const ROOT: Owner = { uid: 0, gid: 0 };

export function systemError(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${path}`), { code, path });
}

async function toBuffer(content: Content): Promise<Buffer> {
  return typeof content === 'string' || content instanceof Uint8Array ? Buffer.from(content) : buffer(content);
}

/** Keeps every change in memory, laid over a disk that it only reads. Without a lower disk it starts empty. */
export class OverlayDisk implements Disk {
  /** By path, with symlinks resolved. */
  readonly entries = new Map<string, Entry>();
  /** What this user may not read on the lower disk. It is treated as absent. */
  readonly unreadable = new Set<string>();
  /** Mount points that are treated as unmounted: gone from the mount table, and empty. */
  readonly unmounted = new Set<string>();
  readonly #lower?: Disk;

  constructor(lower?: Disk) {
    this.#lower = lower;
    if (!lower) this.entries.set('/', { type: 'directory', mode: 0o755 });
  }

  async read(path: string): Promise<Buffer> {
    const entry = await this.#find(path);
    if (entry.type !== 'lower') return contentOf(entry, path);
    const content = await this.#below(entry.from, (disk) => disk.read(entry.from));
    if (path !== MOUNTINFO) return content;
    const isMounted = (line: string): boolean => !parseMounts(line).some(({ point }) => this.unmounted.has(point));
    return Buffer.from(content.toString().split('\n').filter(isMounted).join('\n'));
  }

  async readRange(path: string, offset: number, length: number): Promise<Buffer> {
    const entry = await this.#find(path);
    if (entry.type !== 'lower') return contentOf(entry, path).subarray(offset, offset + length);
    return this.#below(entry.from, (disk) => disk.readRange(entry.from, offset, length));
  }

  async stat(path: string): Promise<FileInfo> {
    return this.#info(await this.#find(path), path, 'stat');
  }

  async lstat(path: string): Promise<FileInfo> {
    return this.#info(this.#entryAt(await this.#place(path)), path, 'lstat');
  }

  async list(directory: string): Promise<string[]> {
    const real = await this.#resolve(directory);
    const entry = this.#entryAt(real);
    if (entry.type === 'removed') throw systemError('ENOENT', directory);
    if (entry.type === 'file') throw systemError('ENOTDIR', directory);
    const lower =
      entry.type === 'lower' && !this.unmounted.has(real)
        ? await this.#below(entry.from, (disk) => disk.list(entry.from))
        : [];
    const upper = [...this.entries.keys()].filter((path) => path !== '/' && dirname(path) === real);
    const names = new Set([...lower, ...upper.map((path) => basename(path))]);
    return [...names].filter((name) => this.entries.get(join(real, name))?.type !== 'removed');
  }

  async readLink(path: string): Promise<string> {
    const entry = this.#entryAt(await this.#place(path));
    if (entry.type === 'lower') return this.#below(entry.from, (disk) => disk.readLink(entry.from));
    if (entry.type === 'symlink') return entry.target;
    throw systemError(entry.type === 'removed' ? 'ENOENT' : 'EINVAL', path);
  }

  async realPath(path: string): Promise<string> {
    await this.stat(path);
    return this.#resolve(path);
  }

  space(path: string): Promise<DiskSpace> {
    return this.#below(path, (disk) => disk.space(path));
  }

  async writable(path: string): Promise<boolean> {
    const entry = await this.#find(path);
    return entry.type === 'lower' ? this.#below(path, (disk) => disk.writable(entry.from)) : entry.type !== 'removed';
  }

  async create(path: string, content: Content, mode: number): Promise<void> {
    await this.#add(path, { type: 'file', mode, content: await toBuffer(content) });
  }

  async append(path: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    let bytes = await this.read(path).catch(() => Buffer.alloc(0));
    for await (const chunk of content) {
      bytes = Buffer.concat([bytes, chunk]);
      this.entries.set(await this.#resolve(path), { type: 'file', mode: 0o644, content: bytes });
    }
  }

  async overwrite(path: string, content: string): Promise<void> {
    // A module that was only loaded in the preview has not created its files under /proc.
    const mode = (await this.stat(path).catch(() => undefined))?.mode ?? 0o644;
    this.entries.set(await this.#resolve(path), { type: 'file', mode, content: Buffer.from(content) });
  }

  makeDirectory(path: string, mode: number): Promise<void> {
    return this.#add(path, { type: 'directory', mode });
  }

  symlink(target: string, path: string): Promise<void> {
    return this.#add(path, { type: 'symlink', target });
  }

  async rename(from: string, to: string): Promise<void> {
    await this.lstat(from);
    const [source, destination] = [await this.#place(from), await this.#place(to)];
    const moved = this.#under(source).map(([path, entry]) => [destination + path.slice(source.length), entry] as const);
    this.#set(destination, this.#entryAt(source));
    for (const [path, entry] of moved) this.entries.set(path, entry);
    this.#set(source, { type: 'removed' });
  }

  chmod(path: string, mode: number): Promise<void> {
    return this.#update(path, { mode });
  }

  chown(path: string, owner: Owner): Promise<void> {
    return this.#update(path, { owner });
  }

  async unlink(path: string): Promise<void> {
    await this.lstat(path);
    this.#set(await this.#place(path), { type: 'removed' });
  }

  removeDirectory(path: string): Promise<void> {
    return this.unlink(path);
  }

  async sync(_path: string): Promise<void> {}

  async #update(path: string, change: { mode: number } | { owner: Owner }): Promise<void> {
    const real = await this.realPath(path);
    const entry = this.#entryAt(real);
    if (entry.type !== 'removed' && entry.type !== 'symlink') this.entries.set(real, { ...entry, ...change });
  }

  async #add(path: string, entry: Entry): Promise<void> {
    await this.stat(dirname(path));
    if (await this.lstat(path).catch(() => undefined)) throw systemError('EEXIST', path);
    this.#set(await this.#place(path), entry);
  }

  #set(path: string, entry: Entry): void {
    for (const [below] of this.#under(path)) this.entries.delete(below);
    this.entries.set(path, entry);
  }

  #under(directory: string): [string, Entry][] {
    return [...this.entries].filter(([path]) => path.startsWith(`${directory}/`));
  }

  #entryAt(path: string): Entry {
    const own = this.entries.get(path);
    if (own) return own;
    if (path === '/') return { type: 'lower', from: path };
    const parent = this.#entryAt(dirname(path));
    return parent.type === 'lower' ? { type: 'lower', from: join(parent.from, basename(path)) } : { type: 'removed' };
  }

  async #find(path: string): Promise<Entry> {
    return this.#entryAt(await this.#resolve(path));
  }

  /** Where a path's own entry is: links among its parents are followed, and a link at its end is not. */
  async #place(path: string, links = 0): Promise<string> {
    const absolute = resolve(path);
    return absolute === '/' ? absolute : join(await this.#resolve(dirname(absolute), links), basename(absolute));
  }

  async #resolve(path: string, links = 0): Promise<string> {
    if (links > MAX_LINKS) throw systemError('ELOOP', path);
    // The entries' own paths are resolved already.
    const type = this.entries.get(path)?.type;
    if (type === 'file' || type === 'directory') return path;
    const place = await this.#place(path, links);
    const entry = this.#entryAt(place);
    // The kernel's links, such as /proc/self and /dev/stdin, cannot be followed by their target's name.
    const isPlainLower = entry.type === 'lower' && !/^\/(proc|dev)\//.test(place);
    const lowerLink = isPlainLower ? await this.#lower?.readLink(entry.from).catch(() => undefined) : undefined;
    const target = entry.type === 'symlink' ? entry.target : lowerLink;
    return target === undefined ? place : this.#resolve(resolve(dirname(place), target), links + 1);
  }

  async #info(entry: Entry, path: string, call: 'stat' | 'lstat'): Promise<FileInfo> {
    if (entry.type === 'removed') throw systemError('ENOENT', path);
    if (entry.type === 'lower') {
      const info = await this.#below(entry.from, (disk) => disk[call](entry.from));
      return { ...info, mode: entry.mode ?? info.mode, owner: entry.owner ?? info.owner };
    }
    const { mode, owner = ROOT } = entry.type === 'symlink' ? { mode: 0o777 } : entry;
    const size = entry.type === 'file' ? entry.content.length : 0;
    return { type: entry.type, mode, owner, size, modifiedMs: 0, inode: 0 };
  }

  async #below<T>(path: string, read: (disk: Disk) => Promise<T>): Promise<T> {
    if (!this.#lower) throw systemError('ENOENT', path);
    try {
      return await read(this.#lower);
    } catch (error) {
      if (codeOf(error) !== 'EACCES') throw error;
      this.unreadable.add(path);
      throw systemError('ENOENT', path);
    }
  }
}

function contentOf(entry: Entry, path: string): Buffer {
  if (entry.type === 'file') return entry.content;
  throw systemError(entry.type === 'directory' ? 'EISDIR' : 'ENOENT', path);
}
