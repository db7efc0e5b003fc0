// A pod's packets are forwarded and the host's own are not, so the same connection is tried from both.
import type { Pod, Service } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { blockingRules } from '../../host/packet-filter.ts';
import { listProcesses } from '../../host/process-table.ts';
import { readRoutes, routeTo } from '../../host/routes.ts';
import { systemRef } from '../../kube/resources.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { errorFinding, warningFinding, type Evidence, type Finding } from '../../model/finding.ts';
import { digString, tryParseJson } from '../../model/json.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { hasFullAddOn } from '../cluster/pod-range.ts';
import { API_SERVICE, connectionErrorAt } from '../cluster/services.ts';
import { nameOf, type ClusterView } from './cluster-view.ts';
import { answers } from './dns.ts';

const PODS = { apiVersion: 'v1', kind: 'Pod' };
const TIMEOUT_MS = 2500;
/** Nothing listens there, and a refusal shows the way to be open without disturbing the pod. */
const CLOSED_PORT = 1;
/** An add-on takes a moment to set up the routes and rules for a new pod. */
const SETTLED_MS = 1000;
const BRIDGE_FILTER = '/proc/sys/net/bridge/bridge-nf-call-iptables';

/** `target` is `api://ADDRESS`, `pod://ADDRESS` or `dns://ADDRESS/NAME`. Undefined if it answers, and otherwise the error. */
export async function tryTarget(host: Host, target: string): Promise<string | undefined> {
  const [kind, address = '', name = ''] = target.split(/:\/\/|\//);
  if (kind === 'dns') return (await answers(host, address, name)) ? undefined : 'i/o timeout';
  const error =
    kind === 'api'
      ? (await connectionErrorAt(host, address)) && (await connectionErrorAt(host, address))
      : await host.network.connect({ host: address, port: CLOSED_PORT }, TIMEOUT_MS).catch((thrown: unknown) => thrown);
  if (!(error instanceof ConnectionError) || (kind === 'pod' && error.code === 'ECONNREFUSED')) return undefined;
  return error.stage === 'connect' ? error.message : `it connects, but then stalls (${error.message})`;
}

function hasOwnNetwork({ host }: ClusterView, { metadata, spec, status }: Pod): boolean {
  const isSettled = host.clock.now() - Date.parse(status?.startTime ?? '') > SETTLED_MS;
  const isPlain = !spec?.hostNetwork && !spec?.runtimeClassName && !metadata?.deletionTimestamp;
  return isPlain && isSettled && status?.phase === 'Running' && !!status.podIP;
}

/** The names of the NetworkPolicies that may apply to a pod. Undefined for a kubelet's credential. */
async function policiesOf({ api, scope }: ClusterView, { metadata }: Pod): Promise<string[] | undefined> {
  if (scope === 'node') return undefined;
  const collection = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', namespace: metadata?.namespace };
  return (await api.list<object>(collection, { limit: 5 })).map((one) => digString(one, 'metadata', 'name') ?? '');
}

/** The cluster's own pods first, since policies rarely restrict those. */
function bestOf(view: ClusterView, pods: Pod[]): Pod | undefined {
  const usable = pods.filter((pod) => hasOwnNetwork(view, pod));
  return usable.find(({ metadata }) => metadata?.namespace === 'kube-system') ?? usable[0];
}

/** Whether this host reaches a pod on that node. */
export async function checkPodsOf(view: ClusterView, nodeName: string): Promise<Finding | undefined> {
  const { host, api } = view;
  const fieldSelector = `spec.nodeName=${nodeName},status.phase=Running`;
  const pods = await api.list<Pod>(PODS, { fieldSelector, limit: 50 });
  const pod = bestOf(view, pods);
  const address = pod?.status?.podIP;
  const error = address && (await tryTarget(host, `pod://${address}`));
  if (!pod || !error || (await policiesOf(view, pod))?.length) return undefined;
  const route = routeTo(await readRoutes(host.files), address);
  const why = route?.isDefault === false ? `through ${route.interface}` : "and has no route to that node's pod range";
  const cause = `This host cannot reach the pod ${nameOf(pod)} at ${address} on ${nodeName}, ${why}: ${error}.`;
  const fix = `Run nodeboot doctor on ${nodeName}. Check the CNI add-on's pods on both nodes, and that firewalls let its traffic (VXLAN, BGP or IP-in-IP) and forwarded packets through.`;
  return (hasFullAddOn(pods) ? warningFinding : errorFinding)('pod-unreachable', cause, {
    evidence: await blockingRules(host, { port: CLOSED_PORT, address }),
    remedies: [advice(fix), inspect('ip', 'route', 'get', address)],
  });
}

async function processOf({ files }: Host, { metadata }: Pod): Promise<number | undefined> {
  // The systemd driver writes the uid with underscores.
  const uid = new RegExp((metadata?.uid ?? '').replaceAll('-', '[-_]'));
  const networkOf = (pid: number | 'self'): Promise<string | undefined> =>
    files.readLink(`/proc/${pid}/ns/net`).catch(() => undefined);
  for (const { pid } of await listProcesses(files)) {
    if (!uid.test((await files.tryRead(`/proc/${pid}/cgroup`)) ?? '')) continue;
    // CRI-O's conmon may be in the pod's cgroup, and has the host's network.
    if ((await networkOf(pid)) !== (await networkOf('self'))) return pid;
  }
  return undefined;
}

/** Whether a pod on this node reaches the API server and cluster DNS, where this host does. */
export async function examinePodTraffic(view: ClusterView, dnsDomain: string): Promise<Finding[] | string> {
  const { host, api } = view;
  const pod = bestOf(view, await view.localPods());
  const pid = pod && (await processOf(host, pod));
  if (!pod || pid === undefined) return 'no pod with a network of its own runs on this node';
  const services = await Promise.all(
    [API_SERVICE, systemRef('Service', 'kube-dns')].map((one) => api.get<Service>(one)),
  );
  const wanted = [
    { kind: 'api', what: 'the API server', port: 443, path: '' },
    // The answer to any other name depends on the upstream servers.
    { kind: 'dns', what: 'cluster DNS', port: 53, path: `/kubernetes.default.svc.${dnsDomain}` },
  ].flatMap(({ kind, path, ...rest }, index) => {
    const address = services[index]?.spec?.clusterIP;
    // A pod's way back to itself needs hairpin mode, which many clusters do without.
    const isItself = kind === 'dns' && pod.metadata?.labels?.['k8s-app'] === 'kube-dns';
    return address && !isItself ? { ...rest, address, target: `${kind}://${address}${path}` } : [];
  });
  const targets = wanted.map(({ target }) => target);
  const argv = ['nsenter', `-n/proc/${pid}/ns/net`, ...host.machine.self, 'probe', '--json', ...targets];
  const [fromPod, ...fromHost] = await Promise.all([
    host.processes.query(argv),
    ...targets.map((target) => tryTarget(host, target)),
  ]);
  if (fromPod.status !== 0) return `nsenter cannot enter a pod: ${fromPod.stderr.trim().split('\n')[0]}`;
  const errorAt = (target: string): string | undefined => digString(tryParseJson(fromPod.stdout), 'errors', target);
  const failed = wanted.find(({ target }, index) => errorAt(target) && !fromHost[index]);
  if (!failed) return targets.every(errorAt) ? 'this host reaches no Service either' : [];

  const { what, address, port, target } = failed;
  const cause = `The pod ${nameOf(pod)} cannot reach ${what} at ${joinHostPort(address, port)}, although its host can.`;
  const policies = await policiesOf(view, pod);
  const { why, fix, evidence = [], isOfHost } = await explainBlocked(view, policies, port, errorAt(target) ?? '');
  // A policy, or a service mesh's sidecar, may block a workload on purpose.
  const isPlain = pod.spec?.containers.length === 1 && !policies?.length && !hasFullAddOn(await view.localPods());
  const isKnownOpen = policies !== undefined || pod.metadata?.namespace === 'kube-system';
  const isCertain = isPlain && (isKnownOpen || (isOfHost && !(await enforcesPolicies(view))));
  return [
    (isCertain ? errorFinding : warningFinding)('pod-traffic-blocked', `${cause} ${why}.`, {
      evidence: [{ source: `the network of ${nameOf(pod)}`, lines: [errorAt(target) ?? ''] }, ...evidence],
      remedies: [advice(fix), inspect(...adminKubectl('get', 'networkpolicies', '-A'))],
    }),
  ];
}

/** A kubelet's credential cannot read NetworkPolicies, but without an add-on that enforces them they have no effect. */
async function enforcesPolicies(view: ClusterView): Promise<boolean> {
  const images = (await view.localPods()).flatMap(({ spec }) => spec?.containers.map(({ image }) => image) ?? []);
  return /calico|kube-router|kindnet|network-polic/.test(images.join());
}

async function explainBlocked(
  { host }: ClusterView,
  policies: string[] | undefined,
  port: number,
  error: string,
): Promise<{ why: string; fix: string; evidence?: Evidence[]; isOfHost?: true }> {
  if (policies?.length) {
    const why = `Its namespace has the NetworkPolicy ${policies.join(', ')}`;
    return { why, fix: 'If the pod needs that, allow it in an egress rule.' };
  }
  if (error.startsWith('it connects')) {
    const fix = "Lower the MTU in the CNI add-on's settings, and recreate the pods.";
    return { why: "The connection opens and then stalls, as when the pod's MTU is too high for large packets", fix };
  }
  const [evidence, bridgeFilter] = await Promise.all([
    blockingRules(host, { port, hook: 'forward' }),
    host.files.tryRead(BRIDGE_FILTER),
  ]);
  if (evidence.length > 0) {
    const fix = 'Accept forwarded packets from and to the pod range. Docker and ufw set the FORWARD policy to DROP.';
    return { why: "This host's firewall drops forwarded packets", fix, evidence, isOfHost: true };
  }
  if (bridgeFilter?.trim() !== '1' && (await host.files.exists('/sys/class/net/cni0/bridge'))) {
    const why = "Bridged packets bypass kube-proxy's rules, since net.bridge.bridge-nf-call-iptables is off";
    return { why, fix: 'Load br_netfilter, and set that sysctl to 1.', isOfHost: true };
  }
  const fix =
    "Check IP forwarding and rp_filter, the other nodes' routes to this node's pod range, and that kube-proxy's clusterCIDR is the pod range.";
  return { why: 'Its packets are not forwarded, or the replies find no way back', fix };
}
