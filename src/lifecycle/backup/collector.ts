import { dirname, isAbsolute, join, relative } from 'node:path';
import type { FileInfo } from '../../host/disk.ts';
import type { Files } from '../../host/files.ts';
import { codeOf } from '../../model/failure.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import type { FileTree, Gap } from './format.ts';
import { isHostIdentity, isSystemPath } from './host-paths.ts';

/** Gathers the files to archive, with the directories and links that lead to them. What it cannot read is a gap. */
export class Collector {
  readonly tree: FileTree = { files: {}, directories: {}, links: {} };
  readonly #gaps = new Map<string, Gap>();
  readonly files: Files;
  /** Matches what the static pods write, once their manifests have been read. */
  isOutput: (path: string) => boolean = () => false;

  constructor(files: Files) {
    this.files = files;
  }

  get gaps(): Gap[] {
    return [...this.#gaps.values()];
  }

  get paths(): string[] {
    return [this.tree.files, this.tree.directories, this.tree.links].flatMap(Object.keys);
  }

  /** Only the first cause for a path is kept. */
  addGap(path: string, cause: string, kind: Gap['kind'] = 'file'): void {
    if (!this.#gaps.has(path)) this.#gaps.set(path, { kind, cause });
  }

  /** A file, or a directory with everything below it that `skip` does not exclude. */
  add(path: string, skip: (path: string) => boolean = () => false): Promise<void> {
    return this.#walk(path, skip, []);
  }

  /** A directory without its contents. */
  addDirectory(path: string): Promise<void> {
    return this.orGap(path, async () => {
      if (path === '/' || path in this.tree.directories || isHostIdentity(path)) return;
      const info = await this.files.stat(path);
      if (info?.type === 'directory') await this.#record(path, info);
    });
  }

  async orGap(path: string, read: () => Promise<void>): Promise<void> {
    try {
      await read();
    } catch (error) {
      const code = codeOf(error);
      if (!code) throw error;
      this.addGap(path, `${path} cannot be read (${code}).`);
    }
  }

  /** `above` holds the real paths of the directories that led here. */
  #walk(path: string, skip: (path: string) => boolean, above: string[]): Promise<void> {
    return this.orGap(path, async () => {
      if (isHostIdentity(path) || skip(path) || !(await this.files.lstat(path))) return;
      if (/[\n\r\u2028\u2029]/.test(path))
        return this.addGap(path, `${JSON.stringify(path)} has a line break in its name.`);
      const [info, real] = await Promise.all([this.files.stat(path), this.files.realPath(path)]);
      if (!info || !real || isHostIdentity(real) || skip(real)) return this.#recordLink(path);
      if (info.type === 'file') {
        await this.files.readRange(path, 0, 1);
        return this.#record(path, info);
      }
      // A socket is recreated by the program that listens on it.
      if (info.type !== 'directory') return;
      const isCycle = above.some((parent) => isWithin(parent, real));
      if (isCycle) return this.#recordLink(path);
      await this.#record(path, info);
      if (isSystemPath(path) || isSystemPath(real)) return;
      for (const name of await this.files.list(path)) await this.#walk(join(path, name), skip, [...above, real]);
    });
  }

  async #record(path: string, { type, mode, owner }: FileInfo): Promise<void> {
    this.tree[type === 'file' ? 'files' : 'directories'][path] = { mode, owner };
    await this.addDirectory(dirname(path));
    const target = await this.files.readLink(path);
    const [real, parent] = target
      ? await Promise.all([path, dirname(path)].map((one) => this.files.realPath(one)))
      : [];
    if (!target || !real || !parent) return;
    // The final target, since a link in between may not be archived. A relative link also works inside a container.
    this.tree.links[path] = isAbsolute(target) ? real : relative(parent, real);
    await this.addDirectory(dirname(real));
  }

  async #recordLink(path: string): Promise<void> {
    const target = await this.files.readLink(path);
    if (!target) return;
    this.tree.links[path] = target;
    await this.addDirectory(dirname(path));
  }
}
