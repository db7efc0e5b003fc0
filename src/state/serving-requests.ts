// Kubelets' requests for a serving certificate. The signer does not check whose names they hold, so this does.
import type { CertificateSigningRequest } from 'kubernetes-types/certificates/v1';
import type { Node } from 'kubernetes-types/core/v1';
import type { Host } from '../host/host.ts';
import { unlessStatus, type KubeClient } from '../kube/client.ts';
import { addressesOfNode, apiServerAddresses } from '../kube/control-planes.ts';
import { CONTROL_PLANE_LABEL, NODES } from '../kube/resources.ts';
import { cidrContains, parseSubnets, scopeOf, splitHostPort } from '../model/addresses.ts';
import type { ClusterSettings } from '../model/config.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { sameMeaning } from '../model/json.ts';
import { listNames } from '../model/names.ts';
import { command, inspect } from '../model/remedy.ts';
import { canonicalName, readCertificate } from '../pki/certificate.ts';
import { readRequest } from '../pki/request.ts';
import { readStoredSettings } from './stored-settings.ts';

export interface Verdict {
  request: CertificateSigningRequest;
  /** Why it is not approved. It follows "because". */
  doubt?: string;
}

/** What a request is judged against. */
export interface Known extends Pick<ClusterSettings, 'cluster' | 'nodeboot'> {
  nodes: Map<string, { isControlPlane: boolean; addresses: string[] }>;
  /** The alternative names of this node's API server. */
  apiNames: string[];
  /** Those that the API servers advertise. */
  apiAddresses: string[];
}

const REQUESTS = { apiVersion: 'certificates.k8s.io/v1', kind: 'CertificateSigningRequest' };
const USAGES = ['digital signature', 'key encipherment', 'server auth'];
const NODE_USER = 'system:node:';

export function requesterOf({ spec: { username = '' } }: CertificateSigningRequest): string {
  return username.startsWith(NODE_USER) ? username.slice(NODE_USER.length) : username;
}

export function listServingRequests(api: KubeClient): Promise<CertificateSigningRequest[]> {
  return api.list(REQUESTS, { fieldSelector: 'spec.signerName=kubernetes.io/kubelet-serving' });
}

export async function pendingRequests(api: KubeClient): Promise<CertificateSigningRequest[]> {
  return (await listServingRequests(api)).filter(({ status }) => !status?.conditions?.length);
}

/** A control plane's own name and address are its API server's too. It holds the CA's key anyway. */
function isOfApi(known: Known, name: string, isControlPlane: boolean): boolean {
  const { cluster, nodeboot, apiNames, apiAddresses, nodes } = known;
  const endpoint = canonicalName(splitHostPort(cluster.controlPlaneEndpoint ?? '').host);
  const isOneServer = apiAddresses.includes(name) || nodes.get(name)?.isControlPlane;
  const isOfAll = /^(localhost|kubernetes(\.default(\.svc(\..*)?)?)?)$/.test(name) || name === nodeboot?.virtualAddress;
  if (isOfAll || (name === endpoint && !isOneServer)) return true;
  const names = [...apiNames, ...apiAddresses, ...(cluster.apiServer.certSANs ?? []).map(canonicalName)];
  return !isControlPlane && [name, name.replace(/^[^.]+/, '*')].some((one) => names.includes(one));
}

function doubtAboutAddress({ cluster: { networking } }: Known, address: string, own: string[]): string | undefined {
  const isIn = (subnets?: string): boolean => parseSubnets(subnets).some((cidr) => cidrContains(cidr, address));
  if (scopeOf(address) !== 'global') return `${address} is a ${scopeOf(address)} address`;
  if (isIn(networking.serviceSubnet)) return `${address} is in the range of Services`;
  if (isIn(networking.podSubnet)) return `${address} is in the range of pods`;
  return own.includes(address) ? undefined : `${address} is not an address of its Node`;
}

export function doubtAbout(known: Known, object: CertificateSigningRequest): string | undefined {
  const { username, groups, usages = [], request: encoded } = object.spec;
  const name = requesterOf(object);
  if (username !== NODE_USER + name || !groups?.includes('system:nodes')) return 'no kubelet has made it';
  const node = known.nodes.get(name);
  if (!node) return `there is no Node ${name}`;
  const request = readRequest(Buffer.from(encoded, 'base64').toString());
  if (!request) return 'it cannot be decoded';
  const { commonNames, organizations, dnsNames, addresses, asksForMore } = request;
  if (!sameMeaning([commonNames, organizations], [[username], ['system:nodes']]))
    return `its subject is not ${username}`;
  if (asksForMore || usages.some((usage) => !USAGES.includes(usage))) return 'it asks for more than a kubelet needs';
  const names = [...dnsNames.map((one) => one.toLowerCase()), ...addresses];
  if (names.length === 0) return 'it has no name and no address';

  const ofApi = names.find((one) => isOfApi(known, one, node.isControlPlane));
  if (ofApi) return `${ofApi} belongs to the API server`;
  const otherName = dnsNames.find((one) => one.toLowerCase() !== name);
  if (otherName !== undefined) return `${JSON.stringify(otherName.slice(0, 253))} is not the Node's name`;
  for (const [other, { addresses: theirs }] of known.nodes) {
    const shared = other === name ? undefined : names.find((one) => one === other || theirs.includes(one));
    if (shared) return `${shared} belongs to the Node ${other}`;
  }
  return addresses.map((address) => doubtAboutAddress(known, address, node.addresses)).find(Boolean);
}

async function readKnown({ files }: Host, api: KubeClient, settings: ClusterSettings): Promise<Known> {
  const nodes: Known['nodes'] = new Map();
  for await (const node of api.each<Node>(NODES)) {
    const { name = '', labels = {} } = node.metadata ?? {};
    nodes.set(name, { isControlPlane: CONTROL_PLANE_LABEL in labels, addresses: addressesOfNode(node) });
  }
  const { cluster, nodeboot } = (await readStoredSettings(api)) ?? settings;
  const served = readCertificate(await files.read(`${settings.cluster.certificatesDir}/apiserver.crt`));
  return { cluster, nodeboot, nodes, apiNames: served?.altNames ?? [], apiAddresses: await apiServerAddresses(api) };
}

export async function judgeRequests(
  host: Host,
  api: KubeClient,
  settings: ClusterSettings,
  requests: CertificateSigningRequest[],
): Promise<Verdict[]> {
  if (requests.length === 0) return [];
  const known = await readKnown(host, api, settings);
  return requests.map((request) => ({ request, doubt: doubtAbout(known, request) }));
}

/** False if someone else has decided about it meanwhile. */
export async function approveRequest(api: KubeClient, request: CertificateSigningRequest): Promise<boolean> {
  const message = "nodeboot found only its Node's own name and addresses in it.";
  const conditions = [{ type: 'Approved', status: 'True', reason: 'NodebootApproved', message }];
  const approval = api.replace({ ...request, ...REQUESTS, status: { conditions } }, 'approval');
  return (await unlessStatus(404, unlessStatus(409, approval))) !== undefined;
}

/** A kubelet asks again every 15 minutes, so its requests share a finding. */
export function doubtFindings(verdicts: Verdict[]): Finding[] {
  const byCause = new Map<string, string[]>();
  for (const { request, doubt } of verdicts) {
    const cause = `The request of ${requesterOf(request)} for a serving certificate stays pending, because ${doubt}.`;
    if (doubt) byCause.set(cause, [request.metadata?.name ?? '', ...(byCause.get(cause) ?? [])]);
  }
  return [...byCause].slice(0, 10).map(([cause, names]) =>
    warningFinding('kubelet-request-doubtful', cause, {
      evidence: [{ source: 'CertificateSigningRequest', lines: [listNames(names)] }],
      remedies: [
        command('If its names are right, approve it yourself:', 'kubectl', 'certificate', 'approve', names[0] ?? ''),
        inspect('kubectl', 'describe', 'csr', names[0] ?? ''),
      ],
    }),
  );
}
