import { dirname, join } from 'node:path';
import type { Files } from '../../host/files.ts';
import { KUBELET_PKI_DIR, KUBERNETES_TMP_DIR } from '../../model/paths.ts';
import { makeCopiesFolder } from '../copies.ts';
import { removeScratch } from '../scratch.ts';
import type { ResetContext } from './context.ts';
import {
  automaticBackups,
  certificateDirectories,
  etcdDirectories,
  manifestsDirectory,
  nodeDirectories,
  ownEntries,
} from './inventory.ts';

async function copyTree(files: Files, from: string, to: string): Promise<void> {
  const info = await files.stat(from);
  if (info?.type === 'file') await files.copy(from, to);
  if (info?.type !== 'directory') return;
  await files.makeDirectory(to, info.mode);
  for (const name of await files.list(from)) await copyTree(files, join(from, name), join(to, name));
}

/**
 * A member that was not removed may have the cluster's only data, and needs its keys to start again. The data is copied
 * too, since reset then erases it, unless `remove-etcd-member` was skipped.
 */
export async function copyMemberFiles({ host, target }: ResetContext): Promise<boolean> {
  const { copyDir, leftEtcd } = target;
  if (!copyDir) return false;
  const data = leftEtcd === false ? etcdDirectories(target) : [];
  const directories = [manifestsDirectory(target), ...certificateDirectories(target), ...data];
  const entries = (await Promise.all(directories.map((directory) => ownEntries(host.files, directory)))).flat();
  if (entries.length === 0) return false;
  await makeCopiesFolder(host.files, copyDir);
  for (const path of entries) await copyTree(host.files, path, join(copyDir, path));
  return true;
}

/** A mount point can only be emptied. */
async function removeEntry(files: Files, path: string): Promise<boolean> {
  const real = (await files.lstat(path))?.type === 'directory' ? await files.realPath(path) : undefined;
  const isMountPoint = real !== undefined && (await files.mountsBelow(dirname(path))).includes(real);
  return isMountPoint ? files.empty(path) : files.remove(path);
}

/** The directories are kept, since any of them may be a mount point or have a security label. */
export async function removeNodeFiles({ host: { files }, target, configuration }: ResetContext): Promise<boolean> {
  const changes: boolean[] = [];
  for (const directory of nodeDirectories(target, { withEtcdData: target.leftEtcd !== undefined })) {
    for (const path of await ownEntries(files, directory)) changes.push(await removeEntry(files, path));
  }
  // These two directories were created by the components, unlike their parents.
  for (const path of [KUBELET_PKI_DIR, ...(target.certificatesDir ? [join(target.certificatesDir, 'etcd')] : [])]) {
    const isEmpty = (await files.lstat(path))?.type === 'directory' && (await files.list(path)).length === 0;
    if (isEmpty) changes.push(await removeEntry(files, path));
  }
  if (configuration.cleanupTmpDir) changes.push(await files.empty(KUBERNETES_TMP_DIR));
  for (const path of (await automaticBackups(files, target)).removed) changes.push(await files.remove(path));
  await removeScratch(files);
  return changes.includes(true);
}
