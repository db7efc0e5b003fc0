// Whether Service addresses work on this node. The API server's own Service is the one that every cluster has.
import type { Endpoints, Pod } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { blockingRules } from '../../host/packet-filter.ts';
import { probeConnection } from '../../host/probe-connection.ts';
import { readRoutes, routeTo } from '../../host/routes.ts';
import { SYSTEM_PODS } from '../../kube/resources.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { caught } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { lastLoggedError, type ClusterView } from '../workloads/cluster-view.ts';
import { adminKubectl } from './kubectl.ts';

export const API_SERVICE = { apiVersion: 'v1', kind: 'Service', namespace: 'default', name: 'kubernetes' };
const TIMEOUT_MS = 2000;
/** kube-proxy logs this as an error at each start with the default settings. */
const HARMLESS = /nodePortAddresses is unset/;

export async function kubeProxyPod({ api, nodeName }: ClusterView): Promise<Pod | undefined> {
  const selectors = { fieldSelector: `spec.nodeName=${nodeName}`, labelSelector: 'k8s-app=kube-proxy' };
  return (await api.list<Pod>(SYSTEM_PODS, selectors)).find(({ metadata }) => !metadata?.deletionTimestamp);
}

/** Undefined if an API server gives any response there. */
export async function connectionErrorAt(
  host: Host,
  address: string,
  port = 443,
  timeoutMs = TIMEOUT_MS,
): Promise<ConnectionError | undefined> {
  const url = `https://${joinHostPort(address, port)}/livez/ping`;
  const request = { url, tls: { insecure: true }, direct: true, timeoutMs };
  const answer = await host.network.request(request).catch(caught(ConnectionError));
  return answer instanceof ConnectionError ? answer : undefined;
}

/** "Network is unreachable" does not show this, since a router also answers so for an address that no rule rewrote. */
export async function lacksRoute({ files }: Host, address: string): Promise<boolean> {
  const routes = await readRoutes(files);
  return routes.length > 0 && !routeTo(routes, address);
}

/** Follows the path of a connection that failed: the Service's endpoints, this host's route and rules, kube-proxy. */
export async function explainService(
  view: ClusterView,
  address: string,
  error: ConnectionError,
  pod: Pod | undefined,
): Promise<Finding> {
  const { host, api } = view;
  const what = `Pods on this node cannot reach the API server at its Service address, ${address}`;
  const endpoints = await api.get<Endpoints>({ ...API_SERVICE, kind: 'Endpoints' });
  const { addresses = [], ports = [] } = endpoints?.subsets?.[0] ?? {};
  if (endpoints && addresses.length === 0) {
    const remedies = [advice('An API server adds itself there once it is ready. Check again in a minute.')];
    return errorFinding('service-unreachable', `${what}: the Service has no endpoints.`, { remedies });
  }
  const errors = await Promise.all(addresses.map(({ ip }) => connectionErrorAt(host, ip, ports[0]?.port)));
  const direct = errors.find((one) => one !== undefined);
  if (direct) {
    const { cause, evidence, remedies } = await probeConnection(host, direct, 'its endpoint');
    const fix = advice("That endpoint is an API server's --advertise-address, which every node must be able to reach.");
    return errorFinding('service-unreachable', `${what}. ${cause}`, { evidence, remedies: [fix, ...remedies] });
  }
  const evidence = [{ source: error.target, lines: [error.message] }];
  if (await lacksRoute(host, address)) {
    const remedies = [advice('Add a default route, or a route for the Service range through any interface.')];
    return errorFinding('service-unreachable', `${what}: this host has no route to it.`, { evidence, remedies });
  }
  const rules = await blockingRules(host, { port: 443, address, hook: 'output' });
  const last = pod && (await lastLoggedError(view, pod));
  const logged = HARMLESS.test(last?.text ?? '') ? undefined : last;
  const [why, fix] =
    rules.length > 0
      ? ["this host's firewall has a rule that matches it", 'Remove that rule, or allow the Service range before it.']
      : !pod
        ? ['kube-proxy has no pod on this node', "Check the DaemonSet's node selector, tolerations and events."]
        : logged
          ? [`kube-proxy reports: ${logged.text}`, 'Correct that error. For a setting, use nodeboot reconfigure.']
          : [
              "kube-proxy's rules are missing or out of date, or another program's come first",
              "Check for a firewall that flushes the rules, and delete kube-proxy's pod to have them written again.",
            ];
  return errorFinding('service-unreachable', `${what}: ${why}.`, {
    evidence: [...evidence, ...rules, ...(logged ? [logged.evidence] : [])],
    remedies: [advice(fix), inspect(...adminKubectl('-n', 'kube-system', 'describe', 'daemonset', 'kube-proxy'))],
  });
}
