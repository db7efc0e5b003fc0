import type { Finding } from '../../model/finding.ts';
import type { ClusterCheckContext } from './context.ts';
import { checkPodInputs } from './pod-inputs.ts';
import { checkWrittenPaths, writtenPaths } from './written-paths.ts';

export async function checkPodsKeepData({ pods = [] }: ClusterCheckContext): Promise<Finding[]> {
  return pods.flatMap(checkWrittenPaths);
}

export async function checkPodsHaveInputs({
  host,
  command,
  cluster,
  pods = [],
}: ClusterCheckContext): Promise<Finding[]> {
  // A join downloads these, and init has a check of its own for them.
  const { caFile, certFile, keyFile } = cluster.cluster.etcd.external ?? {};
  const options = { coming: [caFile, certFile, keyFile].flatMap((path) => path || []), joining: command === 'join' };
  return (await Promise.all(pods.map((pod) => checkPodInputs(host, pod, options)))).flat();
}

/** Where on this host etcd is to keep its data, and its log if that has a directory of its own. */
export function etcdDirectories({ cluster, localAPIEndpoint, pods }: ClusterCheckContext): string[] {
  const { local } = cluster.cluster.etcd;
  if (!localAPIEndpoint || !local) return [];
  if (!pods) return [local.dataDir];
  return pods.flatMap(writtenPaths).flatMap(({ kind, volume }) => (kind === 'data' && volume?.hostPath) || []);
}
