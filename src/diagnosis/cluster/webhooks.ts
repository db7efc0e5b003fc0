// Connects to each admission webhook as the API server does, whatever kinds of object it is for.
import type { ValidatingWebhook, ValidatingWebhookConfiguration } from 'kubernetes-types/admissionregistration/v1';
import type { Endpoints, Service } from 'kubernetes-types/core/v1';
import type { LabelSelector } from 'kubernetes-types/meta/v1';
import { explainConnection } from '../../host/connection.ts';
import { ConnectionError } from '../../host/network.ts';
import type { KubeClient } from '../../kube/client.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digList } from '../../model/json.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { adminKubectl } from './kubectl.ts';

export interface Webhook extends ValidatingWebhook {
  /** The object that defines it. */
  owner: { kind: string; name: string };
}

export const WEBHOOK_KINDS = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];
export const REPAIR_WEBHOOK = advice("Start the webhook's Service, or delete its configuration if it was uninstalled.");
const MAX_PROBED = 50;
const TIMEOUT_MS = 3000;

export async function listWebhooks(api: KubeClient): Promise<Webhook[]> {
  const lists = WEBHOOK_KINDS.map(async (kind) => {
    const owners = await api.list<ValidatingWebhookConfiguration>({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind,
    });
    return owners.flatMap(({ metadata, webhooks = [] }) =>
      webhooks.map((webhook) => ({ ...webhook, owner: { kind, name: metadata?.name ?? '' } })),
    );
  });
  return (await Promise.all(lists)).flat();
}

export function bypassWebhook({ name, owner }: Webhook): Remedy {
  const patch = JSON.stringify({ webhooks: [{ name, failurePolicy: 'Ignore' }] });
  const argv = adminKubectl('patch', owner.kind.toLowerCase(), owner.name, '-p', patch);
  return command('Until then, to let requests pass without its checks:', ...argv);
}

/** As opposed to a selector that only exempts some objects. */
function picksSome({ matchLabels, matchExpressions = [] }: LabelSelector = {}): boolean {
  return !!matchLabels || matchExpressions.some(({ operator }) => operator === 'In' || operator === 'Exists');
}

/** Without `connects`, the API server's route to a webhook is not this host's, so only its Service is checked. */
export async function examineWebhooks(view: ClusterView, { connects }: { connects: boolean }): Promise<Finding[]> {
  const blocking = (await listWebhooks(view.api)).filter(
    ({ failurePolicy, rules = [] }) => failurePolicy !== 'Ignore' && rules.length > 0,
  );
  const findings = blocking.slice(0, MAX_PROBED).map(async (webhook) => {
    const [why, fix = REPAIR_WEBHOOK] = (await whyUnreachable(view, webhook, connects)) ?? [];
    if (!why) return [];
    const { name, owner, rules = [], clientConfig, namespaceSelector, objectSelector, matchConditions } = webhook;
    const resources = [...new Set(rules.flatMap((rule) => digList(rule, 'resources').map(String)))]
      .slice(0, 5)
      .join(', ');
    const cause = `The API server cannot call the admission webhook ${name} of the ${owner.kind} ${owner.name}: ${why} So changes to ${resources} are rejected.`;
    // One that selects may match nothing that exists. For a URL, the API server may have a proxy, or other root CAs.
    const isCertain = clientConfig.service && !matchConditions && ![namespaceSelector, objectSelector].some(picksSome);
    const finding = isCertain ? errorFinding : warningFinding;
    return finding('webhook-unreachable', cause, { remedies: [fix, bypassWebhook(webhook)] });
  });
  return (await Promise.all(findings)).flat();
}

async function whyUnreachable(
  { host, api }: ClusterView,
  { clientConfig: { url: given, service, caBundle } }: Webhook,
  connects: boolean,
): Promise<[why: string, fix?: Remedy] | undefined> {
  let url = given;
  if (service) {
    const { namespace, name, port = 443, path = '/' } = service;
    const [object, endpoints] = await Promise.all([
      api.get<Service>({ apiVersion: 'v1', kind: 'Service', namespace, name }),
      api.get<Endpoints>({ apiVersion: 'v1', kind: 'Endpoints', namespace, name }),
    ]);
    if (!object) return [`its Service ${namespace}/${name} does not exist.`];
    if (object.spec?.selector && !endpoints?.subsets?.some(({ addresses }) => addresses?.length))
      return [`its Service ${namespace}/${name} has no endpoints, since no pod of it is ready.`];
    const address = object.spec?.externalName ?? object.spec?.clusterIP;
    url = address && address !== 'None' ? `https://${joinHostPort(address, port)}${path}` : undefined;
  }
  if (!url || !connects) return undefined;
  const ca = caBundle ? Buffer.from(caBundle, 'base64').toString() : undefined;
  const tls = { ca, servername: service && `${service.name}.${service.namespace}.svc` };
  const request = { url, tls, direct: true, timeoutMs: TIMEOUT_MS };
  const error = await host.network.request(request).catch(caught(ConnectionError));
  // After the handshake it may want a client certificate, or no GET.
  if (!(error instanceof ConnectionError) || error.stage === 'response' || /ALERT/.test(error.code)) return undefined;
  const { id, cause } = explainConnection(error, 'it');
  if (id === 'tls-untrusted') {
    const why = `its certificate is signed by an unknown authority, since its caBundle ${ca ? 'holds another CA' : 'is empty'}.`;
    return [why, advice('Put the CA that signed its certificate into clientConfig.caBundle.')];
  }
  const fix = id.startsWith('tls-') ? advice('Give its server a valid certificate for that name.') : undefined;
  return [cause.replace(/^C/, 'c'), fix];
}
