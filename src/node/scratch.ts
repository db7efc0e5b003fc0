import { randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import type { Content } from '../host/disk.ts';
import type { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import { STATE_DIR } from '../model/paths.ts';

const PREFIX = '.nodeboot-backup-';
/** Lets the next run find and remove the folder of a run that was killed. */
const SCRATCH_LINK = `${STATE_DIR}/scratch`;

export async function removeScratch(files: Files): Promise<void> {
  const folder = await files.readLink(SCRATCH_LINK);
  if (folder && basename(folder).startsWith(PREFIX)) await files.remove(folder);
  await files.remove(SCRATCH_LINK);
}

/** Calls `use` with a private temporary folder in `directory`. The caller must hold the host's lock. */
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

/** Empty in a dry run, which keeps written files in memory, since the content may be large. */
export async function unlessPreview(host: Host, content: () => Content): Promise<Content> {
  let result: Content = '';
  await host.settle(async () => void (result = content()));
  return result;
}
