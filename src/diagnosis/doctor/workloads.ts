import type { Pod, Service } from 'kubernetes-types/core/v1';
import { systemRef } from '../../kube/resources.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { digList, digString } from '../../model/json.ts';
import { KUBELET_CONFIG } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { checkAddOnAccess, checkNewToken } from '../cluster/pod-credentials.ts';
import { API_SERVICE, connectionErrorAt, explainService, kubeProxyPod } from '../cluster/services.ts';
import { groupBy, suspectPods, type ClusterView } from '../workloads/cluster-view.ts';
import { explainCrashLoops, explainNeverReady, explainStuckInInit } from '../workloads/containers.ts';
import { answers, examineDns } from '../workloads/dns.ts';
import { explainRepeatedWarnings, listEvents } from '../workloads/events.ts';
import { explainNotDeleted } from '../workloads/not-deleted.ts';
import { explainNotCreated, explainNotRunning } from '../workloads/not-running.ts';
import { examineHostPaths } from '../workloads/storage.ts';
import type { DoctorContext } from './context.ts';

/** kube-proxy has written its rules by then. */
const STARTING_MS = 30_000;

export async function examineServices(view: ClusterView): Promise<Finding[] | string> {
  const { host, api, scope } = view;
  const [service, pod] = await Promise.all([api.get<Service>(API_SERVICE), kubeProxyPod(view)]);
  const pods = pod ? [pod] : [];
  // Its rules outlive it, so an answer does not show that it runs.
  const down = [...(await explainCrashLoops(view, pods)), ...(await explainNotRunning(view, pods))];
  const address = service?.spec?.clusterIP;
  if (down.length > 0 || !address) return address ? down : 'the cluster has no kubernetes Service';
  const error = (await connectionErrorAt(host, address)) && (await connectionErrorAt(host, address));
  if (!error) return [];
  if (host.clock.now() - Date.parse(pod?.metadata?.creationTimestamp ?? '') < STARTING_MS)
    return 'kube-proxy is still starting';
  const isExpected =
    pod ?? (scope === 'cluster' ? await api.get(systemRef('DaemonSet', 'kube-proxy', 'apps/v1')) : undefined);
  return isExpected ? [await explainService(view, address, error, pod)] : 'this node runs no kube-proxy';
}

export async function examinePodCredentials(view: ClusterView): Promise<Finding[] | string> {
  const ofNew = view.scope === 'cluster' ? await checkNewToken(view) : undefined;
  if (ofNew?.length) return ofNew;
  const ofAddOns = await Promise.all((await view.localPods()).map((pod) => checkAddOnAccess(view, pod)));
  const tried = [ofNew, ...ofAddOns].filter((one) => one !== undefined);
  if (tried.length === 0) return 'there is no token to try';
  return groupBy(tried.flat(), ({ id }) => id).map(([first]) => first);
}

export async function examineWorkloads(
  context: DoctorContext,
  base: ClusterView,
  hasPodNetwork: boolean,
): Promise<Finding[]> {
  const [events, dns] = await Promise.all([listEvents(base), examineDns(base, clusterDomain(context.node))]);
  const view = { ...base, dnsIsDown: hasPodNetwork && !dns.works };
  const pods = await suspectPods(view, events);
  const canStart = (pod: Pod): boolean => hasPodNetwork || pod.spec?.hostNetwork === true;
  const found = await Promise.all([
    explainNotRunning(view, pods.filter(canStart), events),
    explainNotCreated(view, events),
    explainNeverReady(view, pods),
    explainStuckInInit(view, pods, dns),
    explainCrashLoops(view, pods),
    explainNotDeleted(view, pods),
  ]);
  // Without a pod network, CoreDNS is expected to be Pending.
  const ofDns = dns.finding && hasPodNetwork ? [dns.finding] : [];
  return [
    ...ofDns,
    ...(await findWrongResolver(context, view, dns.clusterIp)),
    ...found.flat(),
    ...examineHostPaths(view, pods),
    ...explainRepeatedWarnings(view, events),
  ];
}

/** Pods ask the server that the kubelet gives them, which may be a local cache and not the Service. */
async function findWrongResolver(
  { node }: DoctorContext,
  { host }: ClusterView,
  clusterIp: string | undefined,
): Promise<Finding[]> {
  const [server] = digList(node.kubeletConfig, 'clusterDNS').map(String);
  if (
    !clusterIp ||
    !server ||
    server === clusterIp ||
    (await answers(host, server, `kubernetes.default.svc.${clusterDomain(node)}`))
  )
    return [];
  const cause = `Pods on this node cannot resolve names: the kubelet's clusterDNS is ${server}, where nothing answers. Cluster DNS is at ${clusterIp}.`;
  return [
    errorFinding('dns-wrong-address', cause, {
      evidence: [
        { source: argumentValue(node.kubeletArguments, 'config') ?? KUBELET_CONFIG, lines: [`clusterDNS: ${server}`] },
      ],
      remedies: [
        advice(`Set clusterDNS to ${clusterIp}, restart the kubelet, and recreate the pods.`),
        { kind: 'restart-service', service: 'kubelet' },
      ],
    }),
  ];
}

export function clusterDomain({ kubeletConfig }: InstalledNode): string {
  return digString(kubeletConfig, 'clusterDomain') ?? 'cluster.local';
}
