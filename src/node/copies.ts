// Copies of what a command replaced, and the backups that upgrades take. Each is named `before-WHAT-STAMP`.
import { createHash } from 'node:crypto';
import type { Files } from '../host/files.ts';
import type { NodeSettings } from '../model/config.ts';
import * as paths from '../model/paths.ts';
import { KUBECONFIGS, LEAVES, pairPaths } from '../pki/inventory.ts';
import type { Session } from '../state/session.ts';
import { KUBELET_FILES } from './loaded-inputs.ts';

/** Few are kept, since they contain keys, and an archive also contains every Secret. */
const KEPT = { archives: 3, folders: 5 };
export const AUTOMATIC =
  /^before-(?:v\d.*|upgrade|reconfigure|certs-renew|rotate-key|restore|rollback|discard-edits|phase-\d+)-(\d{8}T\d{6}Z)(\.tar\.gz)?$/;

/** A time as part of a file's name. */
export function stampOf(time: string): string {
  return time.replace(/[-:]|\.\d+/g, '');
}

export function changeableFiles({ cluster }: NodeSettings): string[] {
  return [
    ...new Set([
      ...LEAVES.flatMap((leaf) => Object.values(pairPaths(cluster.certificatesDir, leaf))),
      ...KUBECONFIGS.map(({ name }) => paths.kubeconfigPath(name)),
      ...KUBELET_FILES,
      ...paths.STATIC_PODS.map(paths.manifestPath),
    ]),
  ];
}

/** Reads in bounded memory. Undefined if there is no such file. */
export async function checksumOf(files: Files, path: string): Promise<string | undefined> {
  if (!(await files.exists(path))) return undefined;
  const hash = createHash('sha256');
  for await (const chunk of files.chunks(path)) hash.update(chunk);
  return hash.digest('hex');
}

export async function haveSameContent(files: Files, one: string, other: string): Promise<boolean> {
  return (await checksumOf(files, one)) === (await checksumOf(files, other));
}

/** The folder is private to root, since a key may have been protected only by its original directory. */
export async function makeCopiesFolder(files: Files, folder: string): Promise<void> {
  const parents = folder.startsWith(paths.BACKUPS_DIR) ? [paths.STATE_DIR, paths.BACKUPS_DIR] : [paths.STATE_DIR];
  for (const directory of [...parents, folder]) await files.makeDirectory(directory, 0o700);
}

export async function copyInto(files: Files, folder: string, path: string, source = path): Promise<void> {
  await makeCopiesFolder(files, folder);
  await files.copy(source, folder + path);
}

/** Removes all but the newest few. Those with `currentStamp` are always kept, in case the clock was set back. */
export async function pruneCopies(files: Files, currentStamp: string): Promise<void> {
  const found = (await files.list(paths.BACKUPS_DIR)).flatMap((name) => {
    const [, stamp, archive] = AUTOMATIC.exec(name) ?? [];
    return stamp ? { name, stamp: stamp === currentStamp ? '~' : stamp, kind: archive ? 'archives' : 'folders' } : [];
  });
  for (const [kind, count] of Object.entries(KEPT)) {
    const oldestFirst = found.filter((one) => one.kind === kind).toSorted((a, b) => (a.stamp < b.stamp ? -1 : 1));
    for (const { name } of oldestFirst.slice(0, -count)) await files.remove(`${paths.BACKUPS_DIR}/${name}`);
  }
}

/** Keeps a copy of each file that `run` replaces, since a phase run by name may overwrite manual edits. */
export async function withCopies(session: Session, settings: NodeSettings, run: () => Promise<void>): Promise<void> {
  const { files, clock, machine } = session.host;
  const stamp = stampOf(new Date(clock.now()).toISOString());
  const folder = `${paths.BACKUPS_DIR}/before-phase-${machine.pid}-${stamp}`;
  const created: string[] = [];
  for (const path of [paths.BACKUPS_DIR, paths.STATE_DIR]) if (!(await files.exists(path))) created.push(path);
  const copied = await files.existing(changeableFiles(settings));
  for (const path of copied) await copyInto(files, folder, path);
  try {
    await run();
  } finally {
    const same: string[] = [];
    for (const path of copied) if (await haveSameContent(files, path, folder + path)) same.push(folder + path);
    for (const path of same.length === copied.length ? [folder] : same) await files.remove(path);
    if (same.length < copied.length) session.say(`The files that were replaced are in ${folder}.`);
    await pruneCopies(files, stamp);
    for (const path of created) if ((await files.list(path)).length === 0) await files.remove(path);
  }
}
