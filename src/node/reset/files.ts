import type { Host } from '../../host/host.ts';
import type { ResetConfiguration } from '../../model/config.ts';
import * as paths from '../../model/paths.ts';
import type { ResetRecord } from '../journal.ts';

/** The directories stay, since any of them may be a mount point or have a label that the operator gave it. */
export async function removeNodeFiles(
  { files }: Host,
  target: ResetRecord,
  { cleanupTmpDir }: ResetConfiguration,
): Promise<boolean> {
  const directories = [
    paths.MANIFESTS_DIR,
    paths.KUBELET_DIR,
    ...(target.etcdDataDir && target.leftEtcd ? [target.etcdDataDir] : []),
    target.certificatesDir,
    ...(cleanupTmpDir ? [paths.KUBERNETES_TMP_DIR] : []),
  ];
  const changes: boolean[] = [];
  for (const directory of directories) changes.push(await files.empty(directory));
  for (const name of paths.KUBECONFIG_NAMES) changes.push(await files.remove(paths.kubeconfigPath(name)));
  changes.push(await files.remove(paths.PREVIOUS_FILES_DIR));
  return changes.includes(true);
}
