// Copies of a node's files from before a change, for putting them back.
import type { Files } from '../host/files.ts';
import type { NodeSettings } from '../model/config.ts';
import * as paths from '../model/paths.ts';
import { KUBECONFIGS, LEAVES, pairPaths } from '../pki/inventory.ts';

/** All that the kubelet reads only as it starts. */
export const KUBELET_FILES = [
  paths.KUBELET_CONFIG,
  paths.KUBELET_INSTANCE_CONFIG,
  paths.KUBELET_FLAGS_ENV,
  paths.kubeconfigPath('kubelet'),
];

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

export function previousPath(path: string): string {
  return paths.PREVIOUS_FILES_DIR + path;
}

export async function keepPrevious(files: Files, list: string[]): Promise<void> {
  await files.makeDirectory(paths.STATE_DIR, 0o700);
  await files.remove(paths.PREVIOUS_FILES_DIR);
  await files.makeDirectory(paths.PREVIOUS_FILES_DIR, 0o700);
  await Promise.all(list.map(async (path) => (await files.exists(path)) && files.copy(path, previousPath(path))));
}

/** A file of which there is no copy did not exist, and is removed. */
export async function putBack(files: Files, path: string): Promise<boolean> {
  const [content, info] = await Promise.all([files.readBytes(previousPath(path)), files.stat(previousPath(path))]);
  return content && info ? files.ensure(path, content, info.mode) : files.remove(path);
}
