import type { Host } from '../../host/host.ts';
import { kubeconfigPath, KUBELET_CLIENT_PEM, manifestPath } from '../../model/paths.ts';
import { hasPassed, type JournalData, type ResetRecord } from '../../state/journal.ts';
import { kubeletRootDirs } from './inventory.ts';

/**
 * Whether there is proof that this node's `init` or `join`, by nodeboot or kubeadm, stopped before its etcd member was
 * used. A missing database is no proof: its disk may be unmounted, or the manifest with its path may be gone.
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
  if (run) return !hasPassed(run, 'wait-control-plane/apiserver');
  // kubeadm embeds the kubelet's first certificate, and points at the rotating one once the control plane works.
  const kubeconfig = await files.read(kubeconfigPath('kubelet'));
  return kubeconfig?.includes('client-certificate-data') ?? !(await files.exists(KUBELET_CLIENT_PEM));
}
