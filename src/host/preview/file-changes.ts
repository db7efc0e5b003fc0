import { isUtf8 } from 'node:buffer';
import { structuredPatch } from 'diff';
import { maskFile } from '../../model/mask-file.ts';
import type { Disk } from '../disk.ts';
import type { Entry, OverlayDisk } from './overlay-disk.ts';

export interface FileChange {
  path: string;
  action: 'create' | 'change' | 'remove';
  /** Such as `mode 600`, `directory` or `link to …`. */
  detail?: string;
  /** The hunks of a unified diff, with secrets masked. */
  diff?: string;
}

const MAX_SHOWN_BYTES = 1 << 20;

/** Masked before the diff is made, since a hunk may hold too little of a key to be recognized. */
function shown(path: string, content: Buffer): string {
  if (content.length > MAX_SHOWN_BYTES || !isUtf8(content)) return `(${content.length} bytes that are not shown)\n`;
  return maskFile(path, content.toString())
    .replace(/(-----BEGIN [A-Z ]+-----)\n[\w+/=\n]+(-----END)/g, '$1...$2')
    .replace(/(-data: )[\w+/=]{80,}/g, '$1...');
}

function unifiedDiff(path: string, before: Buffer | undefined, after: Buffer): string {
  const { hunks } = structuredPatch('', '', before ? shown(path, before) : '', shown(path, after));
  const lines = hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines.filter((line) => !line.startsWith('\\')),
  ]);
  return lines.join('\n');
}

async function changeOf(path: string, entry: Entry, lower: Disk): Promise<FileChange[]> {
  const before = await lower.lstat(path).catch(() => undefined);
  const action = before ? 'change' : 'create';
  switch (entry.type) {
    case 'removed':
      return before ? [{ path, action: 'remove' }] : [];
    case 'directory':
      return [{ path, action, detail: 'directory' }];
    case 'symlink':
      return [{ path, action, detail: `link to ${entry.target}` }];
    case 'lower':
      if (entry.from !== path) return [{ path, action, detail: `moved from ${entry.from}` }];
      return entry.mode === undefined ? [] : [{ path, action, detail: `mode ${entry.mode.toString(8)}` }];
    case 'file': {
      const content = before?.type === 'file' ? await lower.read(path).catch(() => undefined) : undefined;
      if (content?.equals(entry.content) && before?.mode === entry.mode) return [];
      return [
        { path, action, detail: `mode ${entry.mode.toString(8)}`, diff: unifiedDiff(path, content, entry.content) },
      ];
    }
  }
}

/** How an overlay differs from the disk below it, by path. */
export async function fileChanges(
  overlay: OverlayDisk,
  lower: Disk,
  isShown = (_path: string): boolean => true,
): Promise<FileChange[]> {
  const entries = [...overlay.entries]
    .filter(([path]) => isShown(path))
    .toSorted(([one], [other]) => (one < other ? -1 : 1));
  return (await Promise.all(entries.map(([path, entry]) => changeOf(path, entry, lower)))).flat();
}
