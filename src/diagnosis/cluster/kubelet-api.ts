// `kubectl logs`, `exec` and metrics all need the API server to reach the kubelet.
import type { CertificateSigningRequest } from 'kubernetes-types/certificates/v1';
import type { Host } from '../../host/host.ts';
import { portClosedBy } from '../../host/input-chain.ts';
import { ConnectionError, type HttpResponse } from '../../host/network.ts';
import { blockingRules } from '../../host/packet-filter.ts';
import { podArguments, readManifest } from '../../kube/manifest.ts';
import { nodeRef, objectPath } from '../../kube/resources.ts';
import { argumentValue } from '../../model/arguments.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { dig, digString, isObject, tryParseJson, type JsonObject } from '../../model/json.ts';
import { advice, command, inspect, type Remedy } from '../../model/remedy.ts';
import { readCertificate } from '../../pki/certificate.ts';
import { listServingRequests } from '../../state/serving-requests.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { adminKubectl } from './kubectl.ts';

export interface KubeletAnswer {
  config?: JsonObject;
  problem?: Finding;
}

export const KUBELET_PORT = 10250;
const TIMEOUT_MS = 4000;
const DROPPED = /closed network connection|connection reset|\bEOF\b|broken pipe/;

/** Asks a kubelet, through the API server, for the configuration that it runs with. It needs admin credentials. */
export async function askKubelet(view: ClusterView, nodeName: string): Promise<KubeletAnswer> {
  const path = `${objectPath(nodeRef(nodeName))}/proxy/configz`;
  const ask = (): Promise<HttpResponse | ConnectionError> =>
    view.api.raw(path, { timeoutMs: TIMEOUT_MS }).catch(caught(ConnectionError));
  let response = await ask();
  // The API server drops its connections when it loads a new certificate, and so does a kubelet that restarts.
  if (!(response instanceof ConnectionError) && response.status >= 500 && DROPPED.test(response.body))
    response = await ask();
  if (response instanceof ConnectionError)
    return { problem: await explain(view, nodeName, path, 'it does not respond') };
  const body = tryParseJson(response.body);
  const config = dig(body, 'kubeletconfig');
  // Without its debugging handlers, a kubelet that was reached answers 404 or 405.
  if (response.status < 300 || [404, 405].includes(response.status)) return isObject(config) ? { config } : {};
  const message = digString(body, 'message') ?? response.body.trim().slice(0, 300);
  return { problem: await explain(view, nodeName, path, message.replace(/^error trying to reach service: /, '')) };
}

async function explain(view: ClusterView, nodeName: string, path: string, message: string): Promise<Finding> {
  const pending = /tls: internal error/.test(message) ? await explainNoCertificate(view, nodeName) : undefined;
  if (pending) return pending;
  const user = /Forbidden \(user=([^,]+),/.exec(message)?.[1];
  if (user) return explainForbidden(view, nodeName, user, message);
  const rules = nodeName === view.nodeName ? await blockingRules(view.host, { port: KUBELET_PORT, hook: 'input' }) : [];
  const cause = `The API server cannot reach the kubelet of ${nodeName}, so kubectl logs and exec fail: ${message}.`;
  return errorFinding('kubelet-unreachable', cause, {
    evidence: [{ source: view.api.access.server + path, lines: [message] }, ...rules],
    remedies: [advice(fixFor(message)), inspect(...adminKubectl('get', 'node', nodeName, '-o', 'wide'))],
  });
}

/** For a node that cannot ask the API server to try. A connection to its own address does not pass these rules. */
export async function explainClosedPort(host: Host, port = KUBELET_PORT): Promise<Finding | undefined> {
  const rule = await portClosedBy(host, port);
  if (!rule) return undefined;
  const cause = `This host's firewall lets no other host connect to the kubelet's port ${port}, so kubectl logs and exec fail.`;
  const allow = ['-I', 'INPUT', '-p', 'tcp', '--dport', `${port}`, '-j', 'ACCEPT'];
  return errorFinding('kubelet-unreachable', cause, {
    evidence: [rule],
    remedies: [command('Allow it, and add that to the rules that are loaded at boot:', 'iptables', ...allow)],
  });
}

async function explainForbidden(
  { host }: ClusterView,
  nodeName: string,
  user: string,
  message: string,
): Promise<Finding> {
  const flags = podArguments(await readManifest(host.files, 'kube-apiserver').catch(() => undefined));
  const path = argumentValue(flags, 'kubelet-client-certificate');
  const groups = readCertificate(path && (await host.files.tryRead(path)))?.organizations;
  const subject = groups ? `its user ${user}, or for its groups ${JSON.stringify(groups)}` : `its user ${user}`;
  const cause = `The kubelet of ${nodeName} does not authorize the API server's client certificate, so kubectl logs and exec fail: there is no role binding for ${subject}.`;
  const bind = [
    'create',
    'clusterrolebinding',
    'apiserver-kubelet-client',
    '--clusterrole=system:kubelet-api-admin',
    `--user=${user}`,
  ];
  return errorFinding('kubelet-unreachable', cause, {
    evidence: [{ source: `the kubelet of ${nodeName}`, lines: [message] }],
    remedies: [command('Allow it:', ...adminKubectl(...bind))],
  });
}

function fixFor(message: string): string {
  if (/^Unauthorized|provide credentials/.test(message)) {
    return "The kubelet does not accept the API server's client certificate. Check its clientCAFile, and run nodeboot certs renew apiserver-kubelet-client.";
  }
  if (/Forbidden|forbidden/.test(message))
    return "Bind the API server's kubelet client to the role system:kubelet-api-admin.";
  if (/x509/.test(message)) {
    return "The kubelet's serving certificate does not satisfy --kubelet-certificate-authority. Set serverTLSBootstrap, and approve its request.";
  }
  if (/no such host|lookup /.test(message))
    return "Put InternalIP first in the API server's --kubelet-preferred-address-types.";
  return `Allow TCP port ${KUBELET_PORT} from the control planes, and check the kubelet's address and node-ip, and NO_PROXY on the API server.`;
}

/** For a kubelet that ends the TLS handshake with an internal error. Undefined if it has asked for no certificate. */
export async function explainNoCertificate({ api }: ClusterView, nodeName: string): Promise<Finding | undefined> {
  const requests = await listServingRequests(api);
  const created = ({ metadata }: CertificateSigningRequest): string => metadata?.creationTimestamp ?? '';
  const [latest] = requests
    .filter(({ spec }) => spec.username === `system:node:${nodeName}`)
    .toSorted((one, other) => created(other).localeCompare(created(one)));
  if (!latest) return undefined;
  const name = latest.metadata?.name ?? '';
  const state = latest.status?.conditions?.map(({ type }) => type).join(', ') || 'Pending';
  const approve: Remedy =
    state === 'Pending'
      ? command(
          'Check the names in it, and approve it on a control plane:',
          ...adminKubectl('certificate', 'approve', name),
        )
      : advice('Check that the controller manager can sign, and restart the kubelet for a new request.');
  const cause = `The kubelet of ${nodeName} has no serving certificate, so kubectl logs and exec fail. With serverTLSBootstrap it asked for one, and its request is ${state}.`;
  return errorFinding('kubelet-serving-pending', cause, {
    evidence: [{ source: `CertificateSigningRequest ${name}`, lines: [`${state}, created at ${created(latest)}`] }],
    remedies: [approve, inspect(...adminKubectl('describe', 'csr', name))],
  });
}
