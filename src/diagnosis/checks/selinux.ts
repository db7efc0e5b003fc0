import { warningFinding, type Finding } from '../../model/finding.ts';
import { KUBERNETES_DIR } from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import { command } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';

const LABEL = 'container_file_t';

/** A warning, since the host's policy may have types of its own that allow the access. */
export async function checkSelinux({
  host,
  cluster,
  localAPIEndpoint,
  runtime,
}: ClusterCheckContext): Promise<Finding[]> {
  if (!localAPIEndpoint || (await host.files.tryRead('/sys/fs/selinux/enforce'))?.trim() !== '1') return [];
  if (!(await runtime()).status?.settings.selinux) return [];
  const { certificatesDir, etcd } = cluster.cluster;
  const mounted = [
    KUBERNETES_DIR,
    isWithin(certificatesDir, KUBERNETES_DIR) ? [] : certificatesDir,
    etcd.local?.dataDir ?? [],
  ].flat();
  const labels = await Promise.all(mounted.map((path) => host.processes.query(['stat', '-c', '%C', path])));
  const directories = mounted.filter((_path, index) => !labels[index]?.stdout.includes(`:${LABEL}:`));
  if (directories.length === 0) return [];
  const cause = `SELinux is enforcing and containerd confines containers, so the control plane may be denied ${directories.join(', ')}.`;
  const remedies = [
    command('Create the directories:', 'mkdir', '-p', '-m', '700', ...directories),
    command('Label them for containers:', 'chcon', '-R', '-t', LABEL, ...directories),
  ];
  return [warningFinding('selinux-labels', cause, { remedies })];
}
