// Pods prove who they are with a ServiceAccount token. A running pod shows no sign that its own is rejected.
import type { ConfigMap, Endpoints, Pod } from 'kubernetes-types/core/v1';
import { silentContext } from '../../host/context.ts';
import { parseKubeconfig } from '../../pki/kubeconfig.ts';
import type { Access } from '../../kube/access.ts';
import { KubeClient } from '../../kube/client.ts';
import { objectPath, systemRef } from '../../kube/resources.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { digString, tryParseJson } from '../../model/json.ts';
import { kubeconfigPath, KUBELET_DIR } from '../../model/paths.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import { commandLine } from '../../model/shell.ts';
import { nameOf, type ClusterView } from '../workloads/cluster-view.ts';
import { adminKubectl } from './kubectl.ts';
import { repeatRequest, type Answer } from './request.ts';
import { API_SERVICE } from './services.ts';

/** The add-on of each `k8s-app` label, as `init phase addon` calls it. Both watch EndpointSlices. */
const ADD_ONS: Record<string, string | undefined> = { 'kube-proxy': 'kube-proxy', 'kube-dns': 'coredns' };
const WATCHED = '/apis/discovery.k8s.io/v1/endpointslices?limit=1';
const SERVICE_NAME = 'kubernetes.default.svc';

function ask({ host }: ClusterView, access: Access, title: string, source: string, path: string): Promise<Answer> {
  const api = new KubeClient(silentContext(host), access, { direct: true });
  return repeatRequest({ host, api, title, kubeconfig: source }, { action: 'use the API', path });
}

function rejected(what: string, { problem }: Answer, ...remedies: Remedy[]): Finding {
  const cause = `${what} The key that signed it (sa.key) is not the one that verifies it (sa.pub), or the issuer or audience differs.`;
  const fix =
    'Give every control plane the same sa.key and sa.pub, and the same --service-account-issuer, and restart their API servers.';
  return errorFinding('service-account-token-rejected', cause, {
    evidence: problem?.evidence ?? [],
    remedies: [advice(fix), ...remedies],
  });
}

/** Repeats the request of kube-proxy and CoreDNS on this node, with the files that are mounted into their pods. Undefined for any other pod. */
export async function checkAddOnAccess(view: ClusterView, pod: Pod): Promise<Finding[] | undefined> {
  const { files } = view.host;
  const { namespace, name = '', uid, labels } = pod.metadata ?? {};
  const addOn = ADD_ONS[labels?.['k8s-app'] ?? ''];
  const volume = pod.spec?.volumes?.find((one) => one.name.startsWith('kube-api-access'))?.name;
  if (!addOn || !volume || namespace !== 'kube-system' || pod.status?.phase !== 'Running') return undefined;
  const volumes = `${KUBELET_DIR}/pods/${uid}/volumes`;
  const mounted = `${volumes}/kubernetes.io~projected/${volume}`;
  const [token, ca, kubeconfig] = await Promise.all(
    [`${mounted}/token`, `${mounted}/ca.crt`, `${volumes}/kubernetes.io~configmap/kube-proxy/kubeconfig.conf`].map(
      (path) => files.tryRead(path),
    ),
  );
  if (!token || !ca) return undefined;
  const own = kubeconfig && parseKubeconfig(kubeconfig).server;
  // Not the server of --kubeconfig, which may be a proxy that must not see this token.
  const server = own || parseKubeconfig((await files.tryRead(kubeconfigPath('kubelet'))) ?? '').server;
  if (!server || !URL.canParse(server)) return undefined;
  const source = own ? 'kubeconfig.conf in the ConfigMap kube-system/kube-proxy' : `${mounted}/token`;
  const title = `The pod ${nameOf(pod)}`;
  const answer = await ask(view, { server, ca, token }, title, source, WATCHED);
  const { problem, response } = answer;
  // A server that is busy, or that the kubelet cannot reach either, is another area's matter.
  if (!problem || (response ? ![401, 403].includes(response.status) : !own)) return [];

  const recreate = command('Then have the pod replaced:', ...adminKubectl('-n', namespace, 'delete', 'pod', name));
  if (response?.status === 401)
    return [rejected(`The API server rejects the ServiceAccount token of the pod ${nameOf(pod)}.`, answer, recreate)];
  if (response) {
    // `auth reconcile` takes only the roles and bindings, so that the add-on's configuration stays.
    const print = commandLine(['nodeboot', 'init', 'phase', 'addon', addOn, '--print-manifest']);
    const restore = `${print} | ${commandLine(adminKubectl('auth', 'reconcile', '-f', '-'))}`;
    return [
      { ...problem, remedies: [command('Restore its roles and bindings, on a control plane:', 'sh', '-c', restore)] },
    ];
  }
  const edit = command('Correct the server:', ...adminKubectl('-n', namespace, 'edit', 'configmap', 'kube-proxy'));
  return [
    { ...problem, cause: `${title} connects to the server in ${source}. ${problem.cause}`, remedies: [edit, recreate] },
  ];
}

/** Gets a token as a new pod would, and tries it on each API server with the CA that pods are given. Undefined if it cannot. */
export async function checkNewToken(view: ClusterView): Promise<Finding[] | undefined> {
  const { host, api } = view;
  const object = { spec: { expirationSeconds: 600 } };
  const path = `${objectPath(systemRef('ServiceAccount', 'default'))}/token`;
  const caller = { host, api, title: 'The cluster', kubeconfig: '' };
  const [issued, rootCa, endpoints] = await Promise.all([
    repeatRequest(caller, { action: 'issue a ServiceAccount token', path, write: { method: 'POST', object } }),
    api.get<ConfigMap>(systemRef('ConfigMap', 'kube-root-ca.crt')),
    api.get<Endpoints>({ ...API_SERVICE, kind: 'Endpoints' }),
  ]);
  if (issued.problem) return issued.problem.id === 'api-forbidden' ? undefined : [issued.problem];
  const token = digString(tryParseJson(issued.response.body), 'status', 'token');
  const ca = rootCa?.data?.['ca.crt'];
  if (!token || !ca) return undefined;
  const servers = (endpoints?.subsets ?? []).flatMap(({ addresses = [], ports = [] }) =>
    addresses.map(({ ip }) => `https://${joinHostPort(ip, ports[0]?.port ?? 443)}`),
  );
  const findings = servers.map(async (server) => {
    const source = 'the ConfigMap kube-root-ca.crt';
    const answer = await ask(view, { server, ca, token, servername: SERVICE_NAME }, 'A pod', source, '/api');
    if (answer.response?.status === 401)
      return [
        rejected(`The API server at ${server} rejects a new ServiceAccount token, so pods cannot use it.`, answer),
      ];
    // A server that is down is another area's matter.
    if (!answer.problem?.id.startsWith('tls-')) return answer.response && [];
    const cause = `Pods verify the API server as ${SERVICE_NAME}, with the CA in ${source}. ${answer.problem.cause}`;
    const fix = advice("Check the API server's certificate, and the controller manager's --root-ca-file.");
    return [{ ...answer.problem, cause, remedies: [fix] }];
  });
  const tried = (await Promise.all(findings)).filter((one) => one !== undefined);
  return tried.length > 0 ? tried.flat() : undefined;
}
