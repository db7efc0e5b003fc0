import type { Deployment } from 'kubernetes-types/apps/v1';
import type { ConfigMap, Endpoints, Service } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { blockingRules } from '../../host/packet-filter.ts';
import { nameservers, RESOLV_CONF } from '../../host/resolv-conf.ts';
import { readRoutes, routeTo } from '../../host/routes.ts';
import { systemRef } from '../../kube/resources.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding, type FindingDetails } from '../../model/finding.ts';
import type { FindingId } from '../../model/findings/catalog.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command, inspect, type Remedy } from '../../model/remedy.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import type { ClusterView } from './cluster-view.ts';

export interface DnsState {
  works: boolean;
  /** A sentence. */
  summary: string;
  finding?: Finding;
  clusterIp?: string;
}

const TIMEOUT_MS = 1500;
const KNOWS = /^(NOERROR|ENOTFOUND|ENODATA)$/;
/** "No such name" and "server failure" are answers too. */
const ANSWERS = /^(NOERROR|E(NOTFOUND|NODATA|SERVFAIL|REFUSED))$/;
const OUTSIDE_NAME = 'example.com';
const MAX_ENDPOINTS = 3;
const podsOf = (label: string): Remedy =>
  inspect('kubectl', '-n', 'kube-system', 'get', 'pods', '-o', 'wide', '-l', `k8s-app=${label}`);

/** Follows the path of a query from this host: the Service, its endpoints, the route to them, and their answer. */
export async function examineDns(view: ClusterView, dnsDomain: string): Promise<DnsState> {
  const { api } = view;
  const [service, endpoints] = await Promise.all([
    api.get<Service>(systemRef('Service', 'kube-dns')),
    api.get<Endpoints>(systemRef('Endpoints', 'kube-dns')),
  ]);
  const clusterIp = service?.spec?.clusterIP;
  // Cluster DNS is optional, so this is reported only for a pod that is stuck.
  if (!clusterIp) return { works: false, summary: 'There is no cluster DNS: the Service kube-dns does not exist.' };

  const addresses = (endpoints?.subsets ?? []).flatMap((subset) => subset.addresses ?? []).map(({ ip }) => ip);
  const state =
    addresses.length > 0 ? askDns(view, clusterIp, addresses, dnsDomain) : explainNoEndpoints(view, service);
  return { ...(await state), clusterIp };
}

async function explainNoEndpoints({ api }: ClusterView, service: Service): Promise<DnsState> {
  // A kubelet may not read it.
  const { value } = await attemptRead(() => api.get<Deployment>(systemRef('Deployment', 'coredns', 'apps/v1')));
  const labels = value?.spec?.template.metadata?.labels;
  const wrong = Object.entries(service.spec?.selector ?? {}).find(([key, wanted]) => labels?.[key] !== wanted);
  if (value?.spec?.replicas === 0) {
    const scale = adminKubectl('-n', 'kube-system', 'scale', 'deployment', 'coredns', '--replicas=2');
    const summary = 'Cluster DNS has no endpoints: the Deployment coredns is scaled to zero.';
    return broken(
      'dns-no-endpoints',
      summary,
      { remedies: [command('If that is not meant:', ...scale)] },
      warningFinding,
    );
  }
  if (labels && wrong) {
    const summary = `Cluster DNS has no endpoints: the Service kube-dns selects ${wrong.join('=')}, a label that CoreDNS's pods lack.`;
    const patch = JSON.stringify([{ op: 'replace', path: '/spec/selector', value: value.spec?.selector.matchLabels }]);
    const argv = adminKubectl('-n', 'kube-system', 'patch', 'service', 'kube-dns', '--type=json', '-p', patch);
    return broken('dns-no-endpoints', summary, { remedies: [command("Select CoreDNS's pods:", ...argv)] });
  }
  const remedies = [advice('CoreDNS needs a pod network, and then takes a few seconds to start.'), podsOf('kube-dns')];
  return broken(
    'dns-no-endpoints',
    'Cluster DNS has no endpoints: no CoreDNS pod is ready.',
    { remedies },
    warningFinding,
  );
}

/** CoreDNS passes a name outside its zones to its upstream servers. If they are silent, it seems to be so too. */
async function explainOtherZone({ api }: ClusterView, dnsDomain: string): Promise<DnsState | undefined> {
  const { value } = await attemptRead(() => api.get<ConfigMap>(systemRef('ConfigMap', 'coredns')));
  const corefile = value?.data?.['Corefile'] ?? '';
  const lines = corefile.match(/(?<=^\s*)kubernetes +[\w.][^{#\n]*/gm) ?? [];
  const zones = lines.flatMap((line) => line.trim().split(/\s+/).slice(1)).map((zone) => zone.replace(/\.$/, ''));
  if (lines.length === 0 || /\b(import|rewrite)\b|\{\$/.test(corefile) || zones.includes(dnsDomain)) return undefined;
  const summary = `Cluster DNS does not resolve names in ${dnsDomain}, the kubelet's clusterDomain: its Corefile serves ${zones[0]}.`;
  return broken('dns-wrong-answer', summary, {
    evidence: [{ source: 'the ConfigMap kube-system/coredns', lines: lines.map((line) => line.trim()) }],
    remedies: [
      command('Use one domain in both:', ...adminKubectl('-n', 'kube-system', 'edit', 'configmap', 'coredns')),
    ],
  });
}

async function askDns(view: ClusterView, clusterIp: string, addresses: string[], dnsDomain: string): Promise<DnsState> {
  const { host } = view;
  const name = `kubernetes.default.svc.${dnsDomain}`;
  const some = addresses.slice(0, MAX_ENDPOINTS);
  const [viaService, ...direct] = await Promise.all([clusterIp, ...some].map((server) => answers(host, server, name)));
  const silent = some.find((_address, index) => !direct[index]);
  if (silent !== undefined) return (await explainOtherZone(view, dnsDomain)) ?? explainNoAnswer(host, silent);
  if (viaService) {
    const works = { works: true, summary: `Cluster DNS answers this host at ${clusterIp}.` };
    return (await findWrongAnswer(host, clusterIp, name)) ?? works;
  }
  const summary = `Cluster DNS answers at its pods, but not at its Service address ${clusterIp}.`;
  const fix = advice('Check that kube-proxy is running on this node, and that no firewall drops that address.');
  const evidence = await blockingRules(host, { port: 53, address: clusterIp });
  return broken('dns-service-unreachable', summary, { evidence, remedies: [fix, podsOf('kube-proxy')] });
}

function broken(id: FindingId, summary: string, details: FindingDetails, finding = errorFinding): DnsState {
  return { works: false, summary, finding: finding(id, summary, details) };
}

/** `NOERROR`, an error such as `ENOTFOUND` or `ESERVFAIL`, or `ETIMEDOUT`. */
async function resultAt({ network }: Host, server: string, name: string): Promise<string> {
  const ask = async (): Promise<string> => {
    const answer = await network.resolveAt(server, name, TIMEOUT_MS).catch(caught(ConnectionError));
    return answer instanceof ConnectionError ? answer.code : 'NOERROR';
  };
  const first = await ask();
  // One datagram may be lost.
  return ANSWERS.test(first) ? first : ask();
}

export async function answers(host: Host, server: string, name: string): Promise<boolean> {
  return ANSWERS.test(await resultAt(host, server, name));
}

/** Asks for the one name that every cluster has, and for an outside one if this host's own server knows it. */
async function findWrongAnswer(host: Host, clusterIp: string, name: string): Promise<DnsState | undefined> {
  const corefile = inspect(...adminKubectl('-n', 'kube-system', 'get', 'configmap', 'coredns', '-o', 'yaml'));
  const log = inspect(...adminKubectl('-n', 'kube-system', 'logs', '-l', 'k8s-app=kube-dns'));
  const inside = await resultAt(host, clusterIp, name);
  if (inside !== 'NOERROR') {
    const summary = `Cluster DNS does not resolve ${name} (${inside}): the kubelet's clusterDomain is not the one in the Corefile, or CoreDNS cannot read Services.`;
    const fix = advice("Use one domain in both, and check CoreDNS's log.");
    return broken('dns-wrong-answer', summary, { remedies: [fix, corefile, log] });
  }
  const [upstream] = nameservers((await host.files.tryRead(RESOLV_CONF)) ?? '');
  const ofHost = upstream ? await resultAt(host, upstream, OUTSIDE_NAME) : '';
  if (!KNOWS.test(ofHost)) return undefined;
  const outside = await resultAt(host, clusterIp, OUTSIDE_NAME);
  // On an isolated network, CoreDNS may have no upstream on purpose.
  if (ANSWERS.test(outside) && !(outside === 'ESERVFAIL' && ofHost === 'NOERROR')) return undefined;
  const summary = `Cluster DNS does not resolve outside names (${outside}), although this host's server ${upstream} answers: CoreDNS cannot reach its upstream servers, or forwards to none.`;
  const fix =
    "Check the Corefile's forward line, the kubelet's resolvConf, and that pods' packets are masqueraded and pass the firewall.";
  return {
    ...broken('dns-wrong-answer', summary, { remedies: [advice(fix), corefile, log] }, warningFinding),
    works: true,
  };
}

async function explainNoAnswer(host: Host, address: string): Promise<DnsState> {
  const [error, routes, rules] = await Promise.all([
    host.network.connect({ host: address, port: 53 }, TIMEOUT_MS).then(() => undefined, caught(ConnectionError)),
    readRoutes(host.files),
    blockingRules(host, { port: 53, address }),
  ]);
  const isRouted = routeTo(routes, address)?.isDefault === false;
  const evidence = error ? [{ source: error.target, lines: [error.message] }] : [];
  const unreachable = /^E(NET|HOST)UNREACH$|^EINVAL$/.test(error?.code ?? '');
  if (rules.length === 0 && (unreachable || (error && !isRouted))) {
    const fix =
      'The pod network creates these routes: check that its pods are running on this node and on the CoreDNS node.';
    return broken('dns-no-route', `Cluster DNS cannot be reached: this host has no route to its pod ${address}.`, {
      evidence,
      remedies: [advice(fix), inspect('ip', 'route', 'get', address)],
    });
  }
  const fix = "Allow UDP and TCP port 53 within the pod subnet, and the pod network's own traffic between nodes.";
  const guess = error
    ? 'a firewall or a NetworkPolicy may block port 53'
    : "it accepts TCP, so a firewall blocks UDP, or its Corefile lacks the cluster's domain";
  return broken(
    'dns-blocked',
    rules.length > 0
      ? `Cluster DNS cannot be reached: a firewall blocks port 53 of its pod ${address}.`
      : `Cluster DNS does not answer at its pod ${address}: ${guess}.`,
    {
      evidence: [...evidence, ...rules],
      remedies: [advice(fix)],
      // Without a rule on this host, it may be a NetworkPolicy that admits pods and not hosts.
    },
    rules.length > 0 ? errorFinding : warningFinding,
  );
}
