import { createHash } from 'node:crypto';
import type { Content } from '../../host/disk.ts';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import { BACKUPS_DIR, STATE_DIR } from '../../model/paths.ts';
import { unlessPreview } from '../../node/scratch.ts';
import type { Permissions } from '../backup/format.ts';

const LARGEST_PREVIEWED = 1 << 20;

export async function checksumOf(files: Files, path: string): Promise<string | undefined> {
  if (!(await files.exists(path))) return undefined;
  const hash = createHash('sha256');
  for await (const chunk of files.chunks(path)) hash.update(chunk);
  return hash.digest('hex');
}

export async function contentOfSize(host: Host, size: number, content: () => Content): Promise<Content> {
  return size > LARGEST_PREVIEWED ? unlessPreview(host, content) : content();
}

export async function setPermissions(files: Files, path: string, { mode, owner }: Permissions): Promise<void> {
  // In this order, since a change of owner clears the set-ID bits.
  if (owner) await files.chown(path, owner);
  await files.chmod(path, mode);
}

/** What was on the host before a restore: copies for the operator, and the way back from an attempt that fails. */
export class Copies {
  readonly folder: string;
  readonly #host: Host;
  readonly #before = new Map<string, { permissions: Permissions; copy?: string } | undefined>();

  constructor(host: Host, name: string) {
    this.#host = host;
    this.folder = `${BACKUPS_DIR}/${name}`;
  }

  /** Of a folder it keeps the mode and the owner. */
  async keep(path: string): Promise<void> {
    if (this.#before.has(path)) return;
    const { files } = this.#host;
    const info = await files.stat(path);
    if (!info) return void this.#before.set(path, undefined);
    for (const directory of [STATE_DIR, BACKUPS_DIR, this.folder]) await files.makeDirectory(directory, 0o700);
    if (info.type === 'directory') {
      const isNew = await files.makeDirectory(this.folder + path);
      if (isNew) await setPermissions(files, this.folder + path, info);
      return void this.#before.set(path, { permissions: info });
    }
    const copy = await this.placeFor(path);
    if (!(await files.exists(copy))) {
      await files.write(
        copy,
        await contentOfSize(this.#host, info.size, () => files.chunks(path)),
        info.mode,
        info.owner,
      );
    }
    this.#before.set(path, { permissions: info, copy });
  }

  /** A folder that the restore made stays, since it is empty and harms nothing. */
  async restoreFile(): Promise<void> {
    const { files } = this.#host;
    for (const [path, before] of [...this.#before].toReversed()) {
      if (!before) {
        if ((await files.lstat(path))?.type !== 'directory') await files.remove(path);
        continue;
      }
      const { copy, permissions } = before;
      if (copy && (await checksumOf(files, path)) !== (await checksumOf(files, copy))) await files.copy(copy, path);
      await setPermissions(files, path, permissions);
    }
  }

  /** An earlier attempt's copy stands. What differs from it goes below a numbered folder. */
  async placeFor(path: string): Promise<string> {
    const { files } = this.#host;
    const checksum = await checksumOf(files, path);
    for (let attempt = 1; ; attempt++) {
      const copy = `${this.folder}${attempt > 1 ? `/${attempt}` : ''}${path}`;
      if ([undefined, checksum].includes(await checksumOf(files, copy))) return copy;
    }
  }
}
