import type { Node } from 'kubernetes-types/core/v1';
import { explainConnection } from '../../host/connection.ts';
import type { Context } from '../../host/context.ts';
import { ConnectionError } from '../../host/network.ts';
import { readKubeconfig, type Access } from '../../kube/access.ts';
import { KubeClient } from '../../kube/client.ts';
import { nodeRef } from '../../kube/resources.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { explainRefusal, READ_KUBELET_LOG, refusalsIn, type KubeletLog } from '../components/kubelet-log.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

export interface ApiState {
  /** Absent where no server lets us in. */
  view?: ClusterView;
  findings: Finding[];
}

const TIMEOUT_MS = 3000;

/** Tries the way that the node itself takes and, on a control plane, the local server if that way is blocked. */
export async function reachApi(
  context: Context,
  { host, node }: DoctorContext,
  kubeconfig?: string,
): Promise<ApiState> {
  const own = [kubeconfigPath('admin'), kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')];
  const present = await Promise.all(own.map((path) => host.files.exists(path)));
  const path = kubeconfig ?? own.find((_path, index) => present[index]) ?? kubeconfigPath('kubelet');
  const access = await readKubeconfig(host.files, path);
  const scope = kubeconfig !== undefined || path === own[0] ? 'cluster' : 'node';
  const attempt = async (through: Access, direct: boolean): Promise<ApiState> => {
    const api = new KubeClient(context, through, { timeoutMs: 0, direct });
    const trouble = await troubleWith(api, path);
    return trouble ? { findings: [trouble] } : { view: { host, api, nodeName: node.name, scope }, findings: [] };
  };

  const first = await attempt(access, false);
  if (first.view || !node.localAPIEndpoint) return first;
  const server = `https://${joinHostPort(node.localAPIEndpoint.advertiseAddress, node.localAPIEndpoint.bindPort)}`;
  const isSame = server === access.server && first.findings[0]?.id !== 'connection-proxy';
  return isSame ? first : { ...(await attempt({ ...access, server }, true)), findings: first.findings };
}

async function troubleWith(api: KubeClient, path: string): Promise<Finding | undefined> {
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

/** What the cluster thinks of this node. */
export async function examineNodeObject(
  patient: DoctorContext,
  { api }: ClusterView,
  log: KubeletLog,
): Promise<Finding[]> {
  const { nodeName } = patient;
  const node = await api.get<Node>(nodeRef(nodeName));
  const refusal = refusalsIn(log).at(-1);
  if (!node) {
    if (refusal) return [await explainRefusal(patient, log, refusal)];
    return [
      errorFinding(
        'kubelet-not-registered',
        `The cluster has no Node ${nodeName}. A kubelet registers only as it starts.`,
        {
          remedies: [{ kind: 'restart-service', service: 'kubelet' }, READ_KUBELET_LOG],
        },
      ),
    ];
  }
  return (node.status?.conditions ?? []).flatMap(({ type, status, message = '' }) => {
    if (type.endsWith('Pressure') && status === 'True') {
      const remedies = [advice('Free some. Until then the kubelet evicts pods and admits no new ones.')];
      return errorFinding('node-pressure', `The node reports ${type}: ${message}.`, { remedies });
    }
    // The pod network has a finding of its own, and a kubelet that has just started says so for a moment.
    const isTold = /NetworkPluginNotReady|may not have completed yet|yet to be successful|CSINode is not yet/.test(
      message,
    );
    if (type !== 'Ready' || status === 'True' || isTold) return [];
    const cause = `The Node ${nodeName} is not Ready: ${message.replace(/\.$/, '')}.`;
    return errorFinding('node-not-ready', cause, { remedies: [READ_KUBELET_LOG] });
  });
}
