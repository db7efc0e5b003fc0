import { explainConnection } from '../../host/connection.ts';
import { ConnectionError } from '../../host/network.ts';
import { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { failingChecks } from '../components/manifest.ts';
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
  const response = await api.raw('/readyz', { timeoutMs: TIMEOUT_MS }).catch(caught(ConnectionError));
  if (response instanceof ConnectionError)
    return { ...explainConnection(response, 'the API server'), severity: 'error' };
  const { status, body } = response;
  if (status === 200) return undefined;
  const failing = failingChecks(body).slice(0, 8);
  const evidence = [{ source: `${server}/readyz`, lines: failing.length > 0 ? failing : [`HTTP ${status}`] }];
  const what = status === 401 || status === 403 ? `does not accept the credential in ${path}` : 'is not ready';
  return errorFinding('api-refused', `The API server at ${server} ${what}.`, { evidence });
}
