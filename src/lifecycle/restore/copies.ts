import type { Content } from '../../host/disk.ts';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import { BACKUPS_DIR } from '../../model/paths.ts';
import { checksumOf, haveSameContent, makeCopiesFolder } from '../../node/copies.ts';
import { unlessPreview } from '../../node/scratch.ts';
import type { Permissions } from '../backup/format.ts';

const MAX_PREVIEW_BYTES = 1 << 20;

/** A dry run keeps written files in memory, so it leaves a large one empty. */
export async function contentToWrite(host: Host, size: number, content: () => Content): Promise<Content> {
  return size > MAX_PREVIEW_BYTES ? unlessPreview(host, content) : content();
}

export async function setPermissions(files: Files, path: string, { mode, owner }: Permissions): Promise<void> {
  // In this order, since a change of owner clears the set-ID bits.
  if (owner) await files.chown(path, owner);
  await files.chmod(path, mode);
}

/** Copies of the files that a restore replaces. They are kept for the user, and used to roll back a failed attempt. */
export class Copies {
  readonly folder: string;
  readonly #host: Host;
  readonly #before = new Map<string, { permissions: Permissions; copy?: string } | undefined>();

  constructor(host: Host, name: string) {
    this.#host = host;
    this.folder = `${BACKUPS_DIR}/${name}`;
  }

  /** For a directory, it saves only the mode and the owner. */
  async save(path: string): Promise<void> {
    if (this.#before.has(path)) return;
    const { files } = this.#host;
    const info = await files.stat(path);
    if (!info) return void this.#before.set(path, undefined);
    await makeCopiesFolder(files, this.folder);
    if (info.type === 'directory') {
      const isNew = await files.makeDirectory(this.folder + path);
      if (isNew) await setPermissions(files, this.folder + path, info);
      return void this.#before.set(path, { permissions: info });
    }
    const copy = await this.copyPath(path);
    if (!(await files.exists(copy))) {
      const content = await contentToWrite(this.#host, info.size, () => files.chunks(path));
      await files.write(copy, content, info.mode, info.owner);
    }
    this.#before.set(path, { permissions: info, copy });
  }

  /** Directories that the restore created are kept, since they are empty and harmless. */
  async rollBack(): Promise<void> {
    const { files } = this.#host;
    for (const [path, before] of [...this.#before].toReversed()) {
      if (!before) {
        if ((await files.lstat(path))?.type !== 'directory') await files.remove(path);
        continue;
      }
      const { copy, permissions } = before;
      if (copy && !(await haveSameContent(files, path, copy))) await files.copy(copy, path);
      await setPermissions(files, path, permissions);
    }
  }

  /** An earlier attempt's copy is never overwritten. A different version goes into a numbered subdirectory. */
  async copyPath(path: string): Promise<string> {
    const { files } = this.#host;
    const checksum = await checksumOf(files, path);
    for (let attempt = 1; ; attempt++) {
      const copy = `${this.folder}${attempt > 1 ? `/${attempt}` : ''}${path}`;
      if ([undefined, checksum].includes(await checksumOf(files, copy))) return copy;
    }
  }
}
