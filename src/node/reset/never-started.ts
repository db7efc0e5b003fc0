import type { Host } from '../../host/host.ts';
import { kubeconfigPath, KUBELET_CLIENT_PEM, manifestPath } from '../../model/paths.ts';
import type { JournalData, ResetRecord } from '../../state/journal.ts';
import { kubeletRootDirs } from './inventory.ts';

/**
 * Whether the `init` or `join` of this node, by either tool, is shown to have stopped before etcd had any use of it.
 * A missing database does not show that: its disk may not be mounted, or the manifest that told its place is gone.
 */
export async function hasNeverStarted(
  { files }: Host,
  { run, etcdMember }: Readonly<JournalData>,
  target: ResetRecord,
): Promise<boolean> {
  if (run?.finishedAt) return false;
  if (run?.command === 'join') return etcdMember !== undefined || !(await files.exists(manifestPath('etcd')));
  // A pod from an API server has a UUID, and a static pod a hash.
  const pods = await Promise.all(kubeletRootDirs(target).map((root) => files.list(`${root}/pods`)));
  if (pods.flat().some((uid) => uid.includes('-'))) return false;
  if (run) return !['changed', 'unchanged'].includes(run.phases['wait-control-plane/apiserver']?.status ?? '');
  // kubeadm embeds the kubelet's first certificate, and points at the rotating one once the control plane works.
  const kubeconfig = await files.read(kubeconfigPath('kubelet'));
  return kubeconfig?.includes('client-certificate-data') ?? !(await files.exists(KUBELET_CLIENT_PEM));
}
