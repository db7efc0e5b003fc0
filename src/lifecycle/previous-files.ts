// Copies of a node's files from before a change, for putting them back.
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

/** Keeps the copies of the files that were replaced beyond the end of the change, in a folder of this name. */
export async function archivePrevious(files: Files, list: string[], name: string): Promise<void> {
  for (const path of list) {
    if (!(await files.exists(previousPath(path))) || !(await differsFromPrevious(files, path))) continue;
    await copyInto(files, `${BACKUPS_DIR}/${name}`, path, previousPath(path));
  }
}

/** Copies the files as they are now into a folder of this name, since somebody may have edited them during the change. */
export async function archivePresent(files: Files, list: string[], name: string): Promise<void> {
  for (const path of list) {
    if ((await files.exists(path)) && (await differsFromPrevious(files, path))) {
      await copyInto(files, `${BACKUPS_DIR}/${name}`, path);
    }
  }
}

/** A file of which there is no copy did not exist, and is removed. `text` takes the place of the copy's content. */
export async function restoreFile(files: Files, path: string, text?: string): Promise<boolean> {
  const [content, info] = await Promise.all([files.readBytes(previousPath(path)), files.stat(previousPath(path))]);
  return content && info ? files.ensure(path, text ?? content, info.mode, info.owner) : files.remove(path);
}
