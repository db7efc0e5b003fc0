import type { Files } from '../host/files.ts';
import { REPLACED_FILES_DIR, STATE_DIR } from '../model/paths.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import type { InstalledFile, NodeJournal } from './journal.ts';

/** Saves a copy of a file, without overwriting an earlier copy that has different content. */
async function keepOriginal(files: Files, path: string): Promise<InstalledFile> {
  const [link, content, info] = await Promise.all([files.readLink(path), files.readBytes(path), files.stat(path)]);
  // A masked service is a link to /dev/null, and an unmasked one may be a link to a package's file.
  if (link !== undefined) return { path, link };
  if (!content || !info) return { path };
  await files.makeDirectory(STATE_DIR, 0o700);
  for (let number = 0; ; number++) {
    const copy = `${REPLACED_FILES_DIR}${path}${number > 0 ? `.${number}` : ''}`;
    if ((await files.readBytes(copy))?.equals(content) === false) continue;
    await files.ensure(copy, content, 0o600);
    return { path, copy, mode: info.mode };
  }
}

export function installedFiles(files: Files, journal: NodeJournal): InstalledFiles {
  const entryOf = (path: string): InstalledFile | undefined => journal.data.files.find((file) => file.path === path);
  return {
    owns: (path) => entryOf(path) !== undefined,

    async install(path, content, mode) {
      // A file that already has our content is not saved as an original, even if the journal that listed it was lost.
      const isSame = (await files.read(path)) === content;
      const added = entryOf(path) ? undefined : isSame ? { path } : await keepOriginal(files, path);
      if (added) await journal.record((data) => data.files.push(added));
      if (entryOf(path)?.link !== undefined && (await files.readLink(path)) !== undefined) await files.remove(path);
      return { changed: await files.ensure(path, content, mode), copy: added?.copy };
    },

    async uninstall(path) {
      const entry = entryOf(path);
      if (!entry) return false;
      const original = entry.copy ? await files.readBytes(entry.copy) : undefined;
      if (original) await files.write(path, original, entry.mode ?? 0o644);
      else if (entry.link !== undefined) await files.symlink(entry.link, path);
      else await files.remove(path);
      await journal.record((data) => (data.files = data.files.filter((file) => file !== entry)));
      if (entry.copy) await files.remove(entry.copy);
      return true;
    },
  };
}
