// The settings of `nodeboot maintain`, against the other documents of the file.
import { resolve } from 'node:path';
import { dig } from '../../model/json.ts';
import { backupsOf, ENCRYPTION_FLAG, keyFilePath } from '../../model/maintenance.ts';
import * as paths from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import type { Document } from '../document.ts';
import type { Documents } from '../documents.ts';

/** A backup would include the earlier ones, a reset would remove them, or a reboot would. */
const NO_PLACE_FOR_BACKUPS = [paths.KUBERNETES_DIR, paths.KUBELET_DIR, '/run', '/proc', '/sys', '/dev'];

function checkBackups(nodeboot: Document<'NodebootConfiguration'>, cluster?: Document<'ClusterConfiguration'>): void {
  const backups = backupsOf({ nodeboot: { backups: nodeboot.contents().backups } });
  if (!backups) return;
  const { certificatesDir, etcd } = cluster?.contents() ?? {};
  const own = [certificatesDir ?? [], etcd?.local?.dataDir ?? paths.DEFAULT_ETCD_DATA_DIR].flat();
  const taken = [...NO_PLACE_FOR_BACKUPS, ...own].find((path) => isWithin(resolve(backups.directory), resolve(path)));
  if (taken) nodeboot.error('backups.directory', `is in ${taken}, where backups cannot be kept.`);
  if (backups.command?.length === 1 && /\s/.test(backups.command.join())) {
    const fix = 'Give each word as an item, as in [rsync, -a]. For a shell, use [sh, -c, SCRIPT, sh], and "$1" in it.';
    nodeboot.error('backups.command.0', 'has spaces, but is not split into words.', fix);
  }
}

export function checkMaintenance(documents: Documents): void {
  const nodeboot = documents.find('NodebootConfiguration');
  if (!nodeboot) return;
  const [cluster, kubelet] = [documents.find('ClusterConfiguration'), documents.find('KubeletConfiguration')];
  checkBackups(nodeboot, cluster);
  const { approveKubeletCertificates, encryptSecrets } = nodeboot.contents();
  if (approveKubeletCertificates && kubelet && dig(kubelet.contents(), 'serverTLSBootstrap') === false)
    kubelet.error('serverTLSBootstrap', 'is false, but approveKubeletCertificates needs it.', 'Remove one of them.');
  if (approveKubeletCertificates && kubelet && dig(kubelet.contents(), 'tlsCertFile'))
    kubelet.error('tlsCertFile', 'cannot be combined with approveKubeletCertificates.', 'Remove one of them.');

  if (!encryptSecrets || !cluster) return;
  const { certificatesDir = paths.DEFAULT_CERTIFICATES_DIR } = cluster.contents();
  for (const { name, value, path } of cluster.argumentsAt('apiServer.extraArgs')) {
    if (name === ENCRYPTION_FLAG && value !== keyFilePath({ certificatesDir }))
      cluster.error(path, 'cannot be combined with encryptSecrets, which has its own file.', 'Remove one of them.');
  }
}
