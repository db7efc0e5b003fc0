// A backup includes programs and other pods' volumes for use on a new host. A host that has its own keeps them.
import { join } from 'node:path';
import type { Files } from '../../host/files.ts';
import { checksumOf } from '../../node/copies.ts';
import { FILES_PREFIX } from '../backup/format.ts';
import { isInstalledSoftware } from '../backup/host-paths.ts';
import type { Backup } from '../backup/read.ts';

/** The kubelet creates a missing volume as an empty directory or file, so those do not count. */
async function containsData(
  files: Files,
  path: string,
  counts: (file: string) => Promise<boolean>,
  follow = true,
): Promise<boolean> {
  const info = await (follow ? files.stat(path) : files.lstat(path));
  if (info?.type === 'file') return info.size > 0 && counts(path);
  // An interrupted write leaves such a file.
  const names =
    info?.type === 'directory' ? (await files.list(path)).filter((name) => !name.endsWith('.nodeboot')) : [];
  for (const name of names) if (await containsData(files, join(path, name), counts, false)) return true;
  return false;
}

/** The backup without what this host keeps. `leftAlone` lists the kept paths that may differ from the archive. */
export async function withoutKeptFiles(
  files: Files,
  backup: Backup,
  { isResumed }: { isResumed: boolean },
): Promise<{ backup: Backup; leftAlone: string[] }> {
  const { index, entries } = backup;
  const differs = async (path: string): Promise<boolean> =>
    (await checksumOf(files, path)) !== entries.get(FILES_PREFIX + path)?.checksum;
  const leftAlone: string[] = [];
  const skipped = new Set<string>();

  for (const [volume, paths] of Object.entries(index.volumes ?? {})) {
    const own = new Set(paths);
    // An interrupted attempt may have written part of the volume, which is then completed.
    const isPodsData = async (file: string): Promise<boolean> =>
      own.has(file) ? !isResumed || differs(file) : !(file in index.files);
    if (!(await containsData(files, volume, isPodsData))) continue;
    leftAlone.push(volume);
    for (const path of paths) skipped.add(path);
  }
  for (const path of [index.files, index.directories].flatMap(Object.keys).filter(isInstalledSoftware)) {
    if (skipped.has(path) || !(await files.exists(path))) continue;
    skipped.add(path);
    if (path in index.files && (await differs(path))) leftAlone.push(path);
  }

  const rest = <T>(byPath: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(byPath).filter(([path]) => !skipped.has(path)));
  const tree = { files: rest(index.files), directories: rest(index.directories), links: rest(index.links) };
  return { backup: { ...backup, index: { ...index, ...tree } }, leftAlone: leftAlone.toSorted() };
}
