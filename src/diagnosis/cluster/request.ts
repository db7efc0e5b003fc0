// Repeats a component's request with its own kubeconfig, and says where it failed or who refused it.
import { basename } from 'node:path';
import type { Host } from '../../host/host.ts';
import { ConnectionError, type HttpResponse } from '../../host/network.ts';
import { probeConnection } from '../../host/probe-connection.ts';
import type { KubeClient } from '../../kube/client.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { digList, digString, tryParseJson } from '../../model/json.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice, command, inspect, type Remedy } from '../../model/remedy.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { chainsTo, pinsOf, readCertificates } from '../../pki/certificate.ts';
import { ADMINS_GROUP } from '../../pki/inventory.ts';
import { explainAdmission } from './admission.ts';
import { adminKubectl } from './kubectl.ts';

export interface Caller {
  host: Host;
  api: KubeClient;
  kubeconfig: string;
  /** For the start of a sentence. */
  title: string;
  /** This node's `ca.crt`, for a caller whose `kubeconfig` is a file on this node. */
  caPath?: string;
  /** For looking up what a refusal names. */
  admin?: KubeClient;
}

export interface Request {
  /** Follows "cannot". */
  action: string;
  path: string;
  /** A write is sent as a dry run, which passes through authorization and admission and stores nothing. */
  write?: { method: 'POST' | 'PUT'; object: object };
  /** The user to impersonate for the write. */
  as?: string;
}

export type Answer = { response: HttpResponse; problem?: undefined } | { response?: HttpResponse; problem: Finding };

const READ_TIMEOUT_MS = 4000;
/** Longer than a webhook's default timeout, so that the API server names the webhook. */
const WRITE_TIMEOUT_MS = 13_000;

/** "Not found" and "conflict" are answers too: the request was let through. */
export async function repeatRequest(caller: Caller, { action, path, write, as }: Request): Promise<Answer> {
  const { api } = caller;
  const headers = { 'content-type': 'application/json', ...(as && { 'impersonate-user': as }) };
  const sent = write
    ? api.raw(`${path}?dryRun=All`, {
        method: write.method,
        readOnly: true,
        headers,
        body: JSON.stringify(write.object),
        timeoutMs: WRITE_TIMEOUT_MS,
      })
    : api.raw(path, { timeoutMs: READ_TIMEOUT_MS });
  const response = await sent.catch(caught(ConnectionError));
  if (response instanceof ConnectionError) return { problem: await explainUnreachable(caller, response) };
  if (response.status < 300 || [404, 409].includes(response.status)) return { response };
  const message = digString(tryParseJson(response.body), 'message') ?? response.body.trim().slice(0, 300);
  const evidence = [{ source: api.access.server + path, lines: [`HTTP ${response.status}: ${message}`] }];
  const problem = await explainRefusal(caller, `${caller.title} cannot ${action}`, response.status, message);
  return { response, problem: { ...problem, evidence } };
}

async function explainRefusal(caller: Caller, what: string, status: number, message: string): Promise<Finding> {
  const { kubeconfig } = caller;
  if (status === 401) {
    const cause = `${what}: the API server does not accept the credential in ${kubeconfig}.`;
    const check = advice(
      "Check that the API server's --client-ca-file is this cluster's CA, and that the clocks agree.",
    );
    return errorFinding('api-refused', cause, { remedies: [...replaceCredential(kubeconfig), check] });
  }
  const admission = await explainAdmission(what, message, caller.admin);
  if (admission) return admission;
  const user = status === 403 ? /User "(.+?)" cannot/.exec(message)?.[1] : undefined;
  if (user === undefined) {
    return errorFinding('api-refused', `${what}: ${message}.`, {
      remedies: [inspect(...adminKubectl('get', '--raw', '/readyz?verbose'))],
    });
  }
  const fix =
    "Check that the API server's authorization modes include Node and RBAC. It restores the default roles and bindings when it restarts.";
  const create = [
    'create',
    'clusterrolebinding',
    ADMINS_GROUP,
    '--clusterrole=cluster-admin',
    `--group=${ADMINS_GROUP}`,
  ];
  const argv = ['kubectl', '--kubeconfig', kubeconfigPath('super-admin'), ...create];
  const bindAdmins = command('Delete that binding if it exists. To create it, on the first control plane:', ...argv);
  const isAdmin = kubeconfig === kubeconfigPath('admin') && user === 'kubernetes-admin';
  const why = isAdmin ? `the ClusterRoleBinding ${ADMINS_GROUP} is missing or changed` : 'no role binding allows it';
  return errorFinding('api-forbidden', `${what}: the API server does not authorize ${user}, since ${why}.`, {
    remedies: [isAdmin ? bindAdmins : advice(fix), inspect(...adminKubectl('auth', 'can-i', '--list', '--as', user))],
  });
}

export function replaceCredential(kubeconfig: string): Remedy[] {
  if (kubeconfig !== kubeconfigPath('kubelet')) {
    const isOwn = kubeconfig === kubeconfigPath('admin') || /\/(scheduler|controller-manager)\.conf$/.test(kubeconfig);
    return isOwn ? [command('To issue a new one:', 'nodeboot', 'certs', 'renew', basename(kubeconfig))] : [];
  }
  const text = 'On a control plane, print a join command, and then run that on this node:';
  return [command(text, 'nodeboot', 'token', 'create', '--print-join-command')];
}

async function explainUnreachable(caller: Caller, error: ConnectionError): Promise<Finding> {
  const found = await probeConnection(caller.host, error, 'the API server');
  const otherCa = found.id === 'tls-untrusted' && caller.caPath ? await explainOtherCa(caller) : undefined;
  const evidence = [...found.evidence, { source: caller.kubeconfig, lines: [`server: ${caller.api.access.server}`] }];
  return otherCa ?? { ...found, severity: 'error', evidence };
}

/** Undefined unless the server's certificate is this cluster's, in which case the kubeconfig is at fault. */
async function explainOtherCa({ host, api, kubeconfig, caPath = '' }: Caller): Promise<Finding | undefined> {
  const { hostname, port } = new URL(api.access.server);
  const served = await host.network
    .servedCertificate(hostname.replaceAll(/[[\]]/g, ''), Number(port || 443))
    .catch(caught(ConnectionError));
  const ca = await host.files.tryRead(caPath);
  if (served instanceof ConnectionError || !chainsTo(readCertificates(served), readCertificates(ca))) return undefined;
  const [cluster] = digList(tryFromYaml(await host.files.read(kubeconfig)), 'clusters');
  const argv = [
    'config',
    'set-cluster',
    digString(cluster, 'name') ?? '',
    `--certificate-authority=${caPath}`,
    '--embed-certs',
  ];
  const cause = `The kubeconfig ${kubeconfig} trusts another CA than ${caPath}, which signed the API server's certificate.`;
  return errorFinding('kubeconfig-other-ca', cause, {
    evidence: [
      { source: `certificate-authority-data in ${kubeconfig}`, lines: pinsOf(api.access.ca) },
      { source: caPath, lines: pinsOf(ca) },
    ],
    remedies: [
      command(
        'Put the current CA into it, and then restart the program that uses it:',
        'kubectl',
        '--kubeconfig',
        kubeconfig,
        ...argv,
      ),
    ],
  });
}
