import type { Host } from '../../host/host.ts';
import { BACKUPS_DIR, DEFAULT_ETCD_DATA_DIR, KUBERNETES_TMP_DIR, POD_LOGS_DIR } from '../../model/paths.ts';
import type { JournalData } from '../journal.ts';
import { DEFAULT_CNI_CONF_DIR } from './cni.ts';

export interface ResetOutcome {
  /** A Node that is still in the cluster. */
  nodeName?: string;
  etcdDataDir?: string;
  networkCleaned: boolean;
  files: JournalData['files'];
}

/** What a reset has left on the host and in the cluster, a line each. */
export async function listLeftovers({ files, machine }: Host, outcome: ResetOutcome): Promise<string[]> {
  const { nodeName, etcdDataDir = DEFAULT_ETCD_DATA_DIR, networkCleaned } = outcome;
  const directories = [
    [etcdDataDir, "etcd's data"],
    [DEFAULT_CNI_CONF_DIR, 'the CNI configuration'],
    [POD_LOGS_DIR, "pods' logs"],
    [KUBERNETES_TMP_DIR, 'backups of earlier upgrades; --cleanup-tmp-dir removes them'],
    [BACKUPS_DIR, "backups, with the cluster's keys"],
    [`${machine.environment.HOME ?? '/root'}/.kube`, 'your own kubeconfig'],
  ] as const;
  const holdsAnything = async (path: string): Promise<boolean> =>
    (await files.list(path)).some((name) => name !== 'lost+found');
  const present = await Promise.all(
    directories.map(async ([path, what]) => ((await holdsAnything(path)) ? [`${path}: ${what}`] : [])),
  );
  return [
    ...(nodeName ? [`the Node object; on a control plane, run: kubectl delete node ${nodeName}`] : []),
    ...(networkCleaned ? [] : ["Kubernetes' packet rules and CNI links; --cleanup-network removes them"]),
    ...present.flat(),
    ...outcome.files.map(({ path, copy }) => `${path}: a setting of --fix${copy ? `; the original is ${copy}` : ''}`),
    'container images',
  ];
}
