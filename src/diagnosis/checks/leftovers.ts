import { errorFinding, type Finding } from '../../model/finding.ts';
import { pathCheck } from '../../model/ignored-checks.ts';
import { kubeconfigPath, manifestPath, STATIC_PODS } from '../../model/paths.ts';
import { advice, command } from '../../model/remedy.ts';
import { sharesCa } from '../../pki/certificate.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { etcdDirectories } from './written-paths.ts';

const RESET = command('If you no longer need that cluster, reset this node.', 'nodeboot', 'reset');

function leftover(path: string, cause = `${path} already exists, from an earlier cluster.`): Finding {
  return errorFinding('leftover-file', cause, { remedies: [RESET], check: pathCheck('FileAvailable', path) });
}

export async function checkLeftoverFiles(context: CheckContext): Promise<Finding[]> {
  const { host, command, localAPIEndpoint, resuming } = context;
  if (resuming) return [];
  const paths = [
    ...(localAPIEndpoint ? STATIC_PODS.map(manifestPath) : []),
    ...(command === 'join' ? [kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')] : []),
  ];
  return (await host.files.existing(paths)).map((path) => leftover(path));
}

/** kubeadm refuses any CA file on a worker. The cluster's own does no harm. */
export async function checkLeftoverCa(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster, clusterCa, localAPIEndpoint, resuming } = context;
  if (resuming || localAPIEndpoint || clusterCa === undefined) return [];
  const path = `${cluster.cluster.certificatesDir}/ca.crt`;
  const present = await host.files.read(path);
  if (present === undefined || sharesCa(present, clusterCa)) return [];
  return [leftover(path, `${path} already exists, and is not the CA of this cluster.`)];
}

export async function checkEtcdDirectory(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, resuming } = context;
  const [dataDir] = etcdDirectories(context);
  if (resuming || dataDir === undefined) return [];
  // A volume that was just formatted has lost+found.
  const names = (await host.files.list(dataDir)).filter((name) => name !== 'lost+found');
  if (names.length === 0) return [];
  return [
    errorFinding('etcd-directory-not-empty', `etcd's data directory, ${dataDir}, is not empty.`, {
      evidence: [{ source: dataDir, lines: names.slice(0, 5) }],
      remedies: [
        advice('Move its contents away, or choose another etcd.local.dataDir.'),
        // On a host that is no longer a node, `reset` cannot tell whose the data is, and keeps it.
        command('If this is still a control plane of a cluster that you no longer need:', 'nodeboot', 'reset'),
      ],
      check: pathCheck('DirAvailable', dataDir),
    }),
  ];
}
