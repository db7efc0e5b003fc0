// Copies of a node's files from before a change, for rollback.
import type { Files } from '../host/files.ts';
import { BACKUPS_DIR, PREVIOUS_FILES_DIR } from '../model/paths.ts';
import { copyInto, haveSameContent, stampOf } from '../node/copies.ts';

export function previousPath(path: string): string {
  return PREVIOUS_FILES_DIR + path;
}

export function copiesName(what: string, time: number | string): string {
  return `before-${what.replace(' ', '-')}-${stampOf(new Date(time).toISOString())}`;
}

export async function keepPrevious(files: Files, list: string[]): Promise<void> {
  await files.remove(PREVIOUS_FILES_DIR);
  await Promise.all(list.map(async (path) => (await files.exists(path)) && copyInto(files, PREVIOUS_FILES_DIR, path)));
}

/** Whether this change has written the file, in this attempt or an earlier one. */
export async function differsFromPrevious(files: Files, path: string): Promise<boolean> {
  return !(await haveSameContent(files, path, previousPath(path)));
}

/** Keeps one version of each file that has changed, in the backups directory under `name`. */
export async function archiveChanged(
  files: Files,
  list: string[],
  name: string,
  version: 'previous' | 'current',
): Promise<void> {
  for (const path of list) {
    const source = version === 'previous' ? previousPath(path) : path;
    if ((await files.exists(source)) && (await differsFromPrevious(files, path)))
      await copyInto(files, `${BACKUPS_DIR}/${name}`, path, source);
  }
}

/** A file without a copy did not exist before, and is removed. `text` overrides the copy's content. */
export async function restoreFile(files: Files, path: string, text?: string): Promise<boolean> {
  const [content, info] = await Promise.all([files.readBytes(previousPath(path)), files.stat(previousPath(path))]);
  return content && info ? files.ensure(path, text ?? content, info.mode, info.owner) : files.remove(path);
}
