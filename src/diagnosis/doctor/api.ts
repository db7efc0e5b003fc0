import type { Node } from 'kubernetes-types/core/v1';
import { explainConnection } from '../../host/connection.ts';
import { ConnectionError } from '../../host/network.ts';
import { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { nodeRef } from '../../kube/resources.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { explainRefusal, READ_KUBELET_LOG, refusalsIn, type KubeletLog } from '../components/kubelet-log.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

export interface ApiState {
  /** Absent if no server is reachable and accepts the credentials. */
  view?: ClusterView;
  findings: Finding[];
}

const TIMEOUT_MS = 3000;

/** Tries the kubeconfig's server and then, on a control plane, the local one. */
export async function reachApi(context: DoctorContext, kubeconfig?: string): Promise<ApiState> {
  const { host, node } = context;
  const own = [kubeconfigPath('admin'), kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')];
  const path = kubeconfig ?? (await host.files.existing(own))[0] ?? kubeconfigPath('kubelet');
  const scope = kubeconfig !== undefined || path === own[0] ? 'cluster' : 'node';
  const attempt = async (api: KubeClient): Promise<ApiState> => {
    const problem = await checkReady(api, path);
    return problem ? { findings: [problem] } : { view: { host, api, nodeName: node.name, scope }, findings: [] };
  };

  const api = await connect(context, path, { timeoutMs: 0 });
  const first = await attempt(api);
  if (first.view || !node.localAPIEndpoint) return first;
  const local = await connect(context, path, { timeoutMs: 0, local: node.localAPIEndpoint });
  const isSame = local.access.server === api.access.server && first.findings[0]?.id !== 'connection-proxy';
  return isSame ? first : { ...(await attempt(local)), findings: first.findings };
}

async function checkReady(api: KubeClient, path: string): Promise<Finding | undefined> {
  const { server } = api.access;
  try {
    const { status, body } = await api.raw('/readyz', { timeoutMs: TIMEOUT_MS });
    if (status === 200) return undefined;
    const failing = body.split('\n').filter((line) => line.startsWith('[-]'));
    const evidence = [
      { source: `${server}/readyz`, lines: failing.length > 0 ? failing.slice(0, 8) : [`HTTP ${status}`] },
    ];
    const what = status === 401 || status === 403 ? `does not accept the credential in ${path}` : 'is not ready';
    return errorFinding('api-refused', `The API server at ${server} ${what}.`, { evidence });
  } catch (error) {
    if (error instanceof ConnectionError) return { ...explainConnection(error, 'the API server'), severity: 'error' };
    throw error;
  }
}

/** Checks this node's Node object. */
export async function examineNodeObject(
  context: DoctorContext,
  { api }: ClusterView,
  log: KubeletLog,
): Promise<Finding[]> {
  const { nodeName } = context;
  const node = await api.get<Node>(nodeRef(nodeName));
  const refusal = refusalsIn(log).at(-1);
  if (!node) {
    if (refusal) return [await explainRefusal(context, log, refusal)];
    return [
      errorFinding(
        'kubelet-not-registered',
        `The cluster has no Node ${nodeName}. The kubelet registers its Node only at startup.`,
        {
          remedies: [{ kind: 'restart-service', service: 'kubelet' }, READ_KUBELET_LOG],
        },
      ),
    ];
  }
  return (node.status?.conditions ?? []).flatMap(({ type, status, message = '' }) => {
    if (type.endsWith('Pressure') && status === 'True') {
      const remedies = [advice('Free up that resource. Until then, the kubelet evicts pods and admits no new ones.')];
      return errorFinding('node-pressure', `The node reports ${type}: ${message}.`, { remedies });
    }
    // The pod network has a finding of its own, and a kubelet that has just started says so for a moment.
    const isExpected = /NetworkPluginNotReady|may not have completed yet|yet to be successful|CSINode is not yet/.test(
      message,
    );
    if (type !== 'Ready' || status === 'True' || isExpected) return [];
    const cause = `The Node ${nodeName} is not Ready: ${message.replace(/\.$/, '')}.`;
    return errorFinding('node-not-ready', cause, { remedies: [READ_KUBELET_LOG] });
  });
}
