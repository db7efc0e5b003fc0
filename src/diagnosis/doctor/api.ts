import type { CriClient } from '../../cri/client.ts';
import { CriError } from '../../cri/error.ts';
import { CONTAINER_NAME_LABEL } from '../../cri/types.ts';
import type { Host } from '../../host/host.ts';
import type { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { podArguments } from '../../kube/manifest.ts';
import { collectionPath, nodeRef, objectPath, SYSTEM_PODS } from '../../kube/resources.ts';
import { argumentValue } from '../../model/arguments.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digList, digString, sameMeaning } from '../../model/json.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { addOnPods } from '../cluster/admission.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { repeatRequest, type Answer, type Caller } from '../cluster/request.ts';
import { examineWebhooks } from '../cluster/webhooks.ts';
import { failingChecks } from '../components/manifest.ts';
import { clusterView, lastErrorIn, type ClusterView, type LoggedError } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

/** An admission plugin that rejects every pod, because it lacks its backend or its parameters. */
const CANNOT_DECIDE =
  /dial tcp|x509|failed to configure|no params found|status unknown for quota|serviceaccount .* not found/;

export interface ApiState {
  /** Absent if no server is reachable and accepts the credentials. */
  view?: ClusterView;
  findings: Finding[];
}

/** Tries the kubeconfig's server and then, on a control plane, the local one. */
export async function reachApi(context: DoctorContext, given?: string): Promise<ApiState> {
  const { host, node, caPath } = context;
  const own = [kubeconfigPath('admin'), kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')];
  const kubeconfig = given ?? (await host.files.existing(own))[0] ?? kubeconfigPath('kubelet');
  const scope = given !== undefined || kubeconfig === own[0] ? 'cluster' : 'node';
  const attempt = async (api: KubeClient): Promise<ApiState> => {
    const caller = { host, api, kubeconfig, caPath, title: 'nodeboot' };
    const nodeRead = { action: 'read its Node', path: objectPath(nodeRef(node.name)) };
    // Anyone may ask whether the server is ready. A kubelet that is refused has a finding of its own.
    const problem =
      (await checkReady(context, caller)) ??
      (scope === 'cluster' ? (await repeatRequest(caller, nodeRead)).problem : undefined);
    if (problem) return { findings: [problem] };
    return { view: clusterView({ host, api, nodeName: node.name, scope }, async () => context.log), findings: [] };
  };

  const api = await connect(context, kubeconfig, { timeoutMs: 0 });
  const first = await attempt(api);
  if (first.view || !node.localAPIEndpoint) return first;
  const local = await connect(context, kubeconfig, { timeoutMs: 0, local: node.localAPIEndpoint });
  const isSame = local.access.server === api.access.server && first.findings[0]?.id !== 'connection-proxy';
  return isSame ? first : { ...(await attempt(local)), findings: first.findings };
}

async function checkReady({ host, cri }: DoctorContext, caller: Caller): Promise<Finding | undefined> {
  const { response, problem } = await repeatRequest(caller, { action: 'use the API', path: '/readyz' });
  const failing = failingChecks(response?.body ?? '').slice(0, 8);
  if (!problem || failing.length === 0) return problem;
  const { server } = caller.api.access;
  const names = failing.map((line) => line.slice(3).replace(/ failed.*/, '')).join(', ');
  const logged = await lastApiServerError(host, cri).catch(caught(CriError));
  const error = logged instanceof CriError ? undefined : logged;
  const cause = `The API server at ${server} is not ready: its checks ${names} fail.${error ? ` Its last error: ${error.text}.` : ''}`;
  return errorFinding('api-refused', cause, {
    evidence: [{ source: `${server}/readyz`, lines: failing }, ...(error ? [error.evidence] : [])],
    remedies: [advice("Correct the error in that API server's log. If it has just started, wait.")],
  });
}

async function lastApiServerError(host: Host, cri: CriClient): Promise<LoggedError | undefined> {
  const [container] = await cri.listContainers({ labels: { [CONTAINER_NAME_LABEL]: 'kube-apiserver' } });
  return lastErrorIn(host, (container && (await cri.containerStatus(container.id))?.logPath) ?? '');
}

/** Whether the add-ons' pods and any others can be created, and whether what extends the API server responds. */
export async function examineAdmission({ host, caPath, node }: DoctorContext, view: ClusterView): Promise<Finding[]> {
  const { api } = view;
  const caller = { host, api, admin: api, caPath, kubeconfig: kubeconfigPath('admin'), title: 'The cluster' };
  const create = (namespace: string, what: string, object: object, as?: string): Promise<Answer> => {
    const path = collectionPath({ ...SYSTEM_PODS, namespace });
    return repeatRequest(caller, { action: `create ${what}`, path, write: { method: 'POST', object }, as });
  };
  const plain = ['kube-system', 'default'].map(async (namespace) => {
    const pod = { metadata: { name: 'nodeboot-doctor' }, spec: { containers: [{ name: 'check', image: 'pause' }] } };
    const { response, problem } = await create(namespace, 'a pod', pod);
    if (problem && !response) throw new Error(problem.cause);
    // A policy or quota that rejects this particular pod is working as intended.
    const cannotDecide =
      problem && CANNOT_DECIDE.test(problem.cause) && !/admission webhook .* denied/.test(problem.cause);
    return problem && (problem.id === 'webhook-unreachable' || cannotDecide) ? problem : [];
  });
  const ofAddOns = async (): Promise<Finding[]> => {
    const answers = (await addOnPods(api)).map(({ name, pod, user }) =>
      create('kube-system', `a ${name} pod`, pod, user),
    );
    // A controller manager that does not use ServiceAccounts is another user.
    return (await Promise.all(answers)).flatMap(({ problem }) =>
      problem?.id === 'api-forbidden' ? [] : (problem ?? []),
    );
  };
  const flags = podArguments(node.manifests['kube-apiserver']);
  const connects = flags.length > 0 && !argumentValue(flags, 'egress-selector-config-file');
  const [services, webhooks, ...refusals] = await Promise.all([
    api.list<object>({ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' }),
    examineWebhooks(view, { connects }),
    ...plain,
    ofAddOns(),
  ]);
  const first = refusals.flat().slice(0, 1);
  const isNew = ({ remedies }: Finding): boolean => !sameMeaning(remedies.at(-1), first[0]?.remedies.at(-1));
  return [...first, ...webhooks.filter(isNew), ...services.flatMap(unavailableApi)];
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
