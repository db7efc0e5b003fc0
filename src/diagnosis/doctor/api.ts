import type { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { collectionPath, SYSTEM_PODS } from '../../kube/resources.ts';
import { errorFinding, warningFinding, type Evidence, type Finding } from '../../model/finding.ts';
import { digList, digString } from '../../model/json.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { repeatRequest, type Caller } from '../cluster/request.ts';
import { failingChecks } from '../components/manifest.ts';
import { entriesSince, textOf } from '../logs/entries.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

export interface ApiState {
  /** Absent if no server is reachable and accepts the credentials. */
  view?: ClusterView;
  findings: Finding[];
}

/** The kubelet's longest back-off between two attempts to mount a volume, and a little more. */
const RECENT_MS = 150_000;

/** Tries the kubeconfig's server and then, on a control plane, the local one. */
export async function reachApi(context: DoctorContext, given?: string): Promise<ApiState> {
  const { host, node, caPath } = context;
  const own = [kubeconfigPath('admin'), kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')];
  const kubeconfig = given ?? (await host.files.existing(own))[0] ?? kubeconfigPath('kubelet');
  const scope = given !== undefined || kubeconfig === own[0] ? 'cluster' : 'node';
  const attempt = async (api: KubeClient): Promise<ApiState> => {
    const caller = { host, api, kubeconfig, caPath, title: 'nodeboot' };
    const problem = await checkReady(caller);
    if (problem) return { findings: [problem] };
    const kubeletError = (uid: string): Evidence | undefined => podError(context, uid);
    return { view: { host, api, nodeName: node.name, scope, kubeletError }, findings: [] };
  };

  const api = await connect(context, kubeconfig, { timeoutMs: 0 });
  const first = await attempt(api);
  if (first.view || !node.localAPIEndpoint) return first;
  const local = await connect(context, kubeconfig, { timeoutMs: 0, local: node.localAPIEndpoint });
  const isSame = local.access.server === api.access.server && first.findings[0]?.id !== 'connection-proxy';
  return isSame ? first : { ...(await attempt(local)), findings: first.findings };
}

async function checkReady(caller: Caller): Promise<Finding | undefined> {
  const { response, problem } = await repeatRequest(caller, { action: 'use the API', path: '/readyz' });
  const failing = failingChecks(response?.body ?? '').slice(0, 8);
  if (!problem || failing.length === 0) return problem;
  const { server } = caller.api.access;
  const names = failing.map((line) => line.slice(3).replace(/ failed.*/, '')).join(', ');
  return errorFinding('api-refused', `The API server at ${server} is not ready: its checks ${names} fail.`, {
    evidence: [{ source: `${server}/readyz`, lines: failing }],
    remedies: [advice("Read that API server's log, which has the reason. If it has just started, wait.")],
  });
}

function podError({ host, log }: DoctorContext, uid: string): Evidence | undefined {
  const now = host.clock.now();
  const entry = entriesSince(log.entries, now - RECENT_MS, now).findLast(
    ({ level, lines }) => level === 'error' && lines[0]?.includes(uid),
  );
  return entry && { source: log.source, lines: [textOf(entry).replace(/^.*?(?=MountVolume\.)/, '')] };
}

/** Whether a pod can be created at all, and whether the APIs that extend the server respond. */
export async function examineAdmission({ host, caPath }: DoctorContext, { api }: ClusterView): Promise<Finding[]> {
  const caller = { host, api, admin: api, caPath, kubeconfig: kubeconfigPath('admin'), title: 'The cluster' };
  const create = async (namespace: string): Promise<Finding[]> => {
    const object = { metadata: { name: 'nodeboot-doctor' }, spec: { containers: [{ name: 'check', image: 'pause' }] } };
    const request = {
      action: 'create a pod',
      path: collectionPath({ ...SYSTEM_PODS, namespace }),
      write: { method: 'POST', object },
    } as const;
    const { response, problem } = await repeatRequest(caller, request);
    if (problem && !response) throw new Error(problem.cause);
    // A policy or quota that rejects this particular pod is working as intended.
    return problem?.id === 'webhook-unreachable' ? [problem] : [];
  };
  const [services, ...problems] = await Promise.all([
    api.list<object>({ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' }),
    ...['kube-system', 'default'].map(create),
  ]);
  return [...problems.flat().slice(0, 1), ...services.flatMap(unavailableApi)];
}

function unavailableApi(service: object): Finding[] {
  const name = digString(service, 'metadata', 'name') ?? '';
  const failing = digList(service, 'status', 'conditions').find(
    (condition) => digString(condition, 'status') === 'False',
  );
  if (!failing) return [];
  const message = digString(failing, 'message') ?? '';
  const cause = `The API ${name} is unavailable, so namespaces cannot be deleted and discovery is incomplete: ${message}.`;
  return [
    warningFinding('api-service-unavailable', cause, {
      evidence: [{ source: `APIService ${name}`, lines: [message] }],
      remedies: [
        advice('Start the server behind it, or delete the APIService if that was uninstalled.'),
        inspect(...adminKubectl('describe', 'apiservice', name)),
      ],
    }),
  ];
}
