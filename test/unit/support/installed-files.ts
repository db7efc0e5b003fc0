import type { Host } from '../../../src/host/host.ts';
import type { InstalledFiles } from '../../../src/pipeline/installed-files.ts';

/** `InstalledFiles` without a journal: a note under /var/lib/installed marks each file, and holds what it replaced. */
export async function notedFiles({ files }: Host): Promise<InstalledFiles> {
  const noteOf = (path: string) => `/var/lib/installed/${encodeURIComponent(path)}`;
  const owned = new Set((await files.list('/var/lib/installed')).map(decodeURIComponent));
  return {
    owns: (path) => owned.has(path),
    async install(path, content, mode) {
      const replaces = !owned.has(path) && (await files.exists(path));
      if (replaces) await files.copy(path, noteOf(path));
      else if (!owned.has(path)) await files.write(noteOf(path), '', 0o600);
      owned.add(path);
      return { changed: await files.ensure(path, content, mode), copy: replaces ? noteOf(path) : undefined };
    },
    async uninstall(path) {
      if (!owned.delete(path)) return false;
      if (await files.read(noteOf(path))) await files.copy(noteOf(path), path);
      else await files.remove(path);
      return files.remove(noteOf(path));
    },
  };
}
