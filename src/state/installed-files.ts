import { hash } from 'node:crypto';
import type { Files } from '../host/files.ts';
import { EDITED_FILES_DIR, REPLACED_FILES_DIR, STATE_DIR } from '../model/paths.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import type { InstalledFile, NodeJournal } from './journal.ts';

/** Returns the copy's path. An earlier copy that has different content is not overwritten. */
async function saveCopy(files: Files, path: string, content: Buffer): Promise<string> {
  await files.makeDirectory(STATE_DIR, 0o700);
  for (let number = 0; ; number++) {
    const copy = number > 0 ? `${path}.${number}` : path;
    if ((await files.readBytes(copy))?.equals(content) === false) continue;
    await files.ensure(copy, content, 0o600);
    return copy;
  }
}

async function keepOriginal(files: Files, path: string): Promise<InstalledFile> {
  const [link, content, info] = await Promise.all([files.readLink(path), files.readBytes(path), files.stat(path)]);
  // A masked service is a link to /dev/null, and an unmasked one may be a link to a package's file.
  if (link !== undefined) return { path, link };
  if (!content || !info) return { path };
  return { path, copy: await saveCopy(files, REPLACED_FILES_DIR + path, content), mode: info.mode };
}

/** Saves an installed file that was edited since, unless it already has the content that is about to be written. */
async function keepEdits(files: Files, { path, sha256 }: InstalledFile, next?: Buffer): Promise<string | undefined> {
  const content = await files.readBytes(path);
  if (!content || !sha256 || hash('sha256', content) === sha256 || next?.equals(content)) return undefined;
  return saveCopy(files, EDITED_FILES_DIR + path, content);
}

export function installedFiles(files: Files, journal: NodeJournal): InstalledFiles {
  const entryOf = (path: string): InstalledFile | undefined => journal.data.files.find((file) => file.path === path);
  return {
    owns: (path) => entryOf(path) !== undefined,

    async install(path, content, mode) {
      const sha256 = hash('sha256', content);
      const known = entryOf(path);
      // A file that already has our content is not saved as an original, even if the journal that listed it was lost.
      const isSame = (await files.read(path)) === content;
      const entry = known ?? { ...(isSame ? { path } : await keepOriginal(files, path)), sha256 };
      if (!known) await journal.record((data) => data.files.push(entry));
      if (entry.link !== undefined && (await files.readLink(path)) !== undefined) await files.remove(path);
      // After a crash, the file may still be the original, which has its copy.
      const isOriginal = entry.copy !== undefined && (await files.read(entry.copy)) === (await files.read(path));
      const copy = known && !isOriginal ? await keepEdits(files, known, Buffer.from(content)) : undefined;
      const changed = await files.ensure(path, content, mode);
      if (entry.sha256 !== sha256) await journal.record(() => (entry.sha256 = sha256));
      return { changed, copy: known ? copy : entry.copy };
    },

    async uninstall(path) {
      const entry = entryOf(path);
      if (!entry) return false;
      const original = entry.copy ? await files.readBytes(entry.copy) : undefined;
      if ((await files.readLink(path)) === undefined) await keepEdits(files, entry, original);
      if (original) await files.write(path, original, entry.mode ?? 0o644);
      else if (entry.link !== undefined) await files.symlink(entry.link, path);
      else await files.remove(path);
      await journal.record((data) => (data.files = data.files.filter((file) => file !== entry)));
      if (entry.copy) await files.remove(entry.copy);
      return true;
    },
  };
}
