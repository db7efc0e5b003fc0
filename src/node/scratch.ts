import { randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import type { Content } from '../host/disk.ts';
import type { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import { STATE_DIR } from '../model/paths.ts';

const PREFIX = '.nodeboot-backup-';
/** Leads the next run to the folder of one that was killed, wherever that is. */
const SCRATCH_LINK = `${STATE_DIR}/scratch`;

export async function removeScratch(files: Files): Promise<void> {
  const folder = await files.readLink(SCRATCH_LINK);
  if (folder && basename(folder).startsWith(PREFIX)) await files.remove(folder);
  await files.remove(SCRATCH_LINK);
}

/** Lends a private folder within `directory`. The caller holds the host's lock. */
export async function withScratch<T>(files: Files, directory: string, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = join(directory, PREFIX + randomBytes(6).toString('hex'));
  await removeScratch(files);
  await files.makeDirectory(STATE_DIR, 0o700);
  await files.symlink(folder, SCRATCH_LINK);
  try {
    await files.makeDirectory(folder, 0o700);
    return await use(folder);
  } finally {
    await removeScratch(files);
  }
}

/** Content of any size. A preview keeps what is written in memory, so there it is empty. */
export async function unlessPreview(host: Host, content: () => Content): Promise<Content> {
  let result: Content = '';
  await host.settle(async () => void (result = content()));
  return result;
}
