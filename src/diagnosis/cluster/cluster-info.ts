import type { ConfigMap } from 'kubernetes-types/core/v1';
import { ConnectionError } from '../../host/network.ts';
import { probeConnection } from '../../host/probe-connection.ts';
import { CLUSTER_INFO, parseClusterInfo } from '../../kube/cluster-info.ts';
import { systemRef } from '../../kube/resources.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { command } from '../../model/remedy.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { adminKubectl } from './kubectl.ts';

const TIMEOUT_MS = 3000;

/** Does what a joining node does: reads the stored configuration, and connects to the server in cluster-info. */
export async function examineJoining({ host, api }: ClusterView): Promise<Finding[]> {
  const [published, stored] = await Promise.all([
    api.get<ConfigMap>(CLUSTER_INFO),
    api.get(systemRef('ConfigMap', 'kubeadm-config')),
  ]);
  const info = parseClusterInfo(published?.data?.['kubeconfig']);
  const publish = command('To publish it again:', 'nodeboot', 'init', 'phase', 'bootstrap-token');
  if (!stored || !info) {
    const cause = `No node can join: the ConfigMap ${stored ? 'cluster-info' : 'kubeadm-config'} is missing or invalid. The cluster's init did not finish, or skipped that phase.`;
    const upload = command('To store it:', 'nodeboot', 'init', 'phase', 'upload-config', 'all', '--config', 'FILE');
    return [warningFinding('cluster-info-unusable', cause, { remedies: [stored ? publish : upload] })];
  }
  const request = { url: `${info.server}/livez/ping`, tls: { ca: info.ca }, timeoutMs: TIMEOUT_MS };
  const answer = await host.network.request(request).catch(caught(ConnectionError));
  if (!(answer instanceof ConnectionError)) return [];
  const { cause, evidence } = await probeConnection(host, answer, 'the API server');
  const edit = command(
    'Or correct its server or CA by hand:',
    ...adminKubectl('-n', 'kube-public', 'edit', 'configmap', 'cluster-info'),
  );
  return [
    errorFinding('cluster-info-unusable', `No node can join: cluster-info sends them to ${info.server}. ${cause}`, {
      evidence,
      remedies: [publish, edit],
    }),
  ];
}
