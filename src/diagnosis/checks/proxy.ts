import { runtimeName } from '../../cri/process.ts';
import { defaultAddress } from '../../host/routes.ts';
import { addressAt, splitHostPort, splitSubnets } from '../../model/addresses.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { bypassesProxy, noProxyEntries, proxyVariable, type Environment } from '../../model/proxy.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';

/** Something within the cluster, and the `NO_PROXY` entry that covers it. */
interface Target {
  entry: string;
  /** Example hosts that it covers. */
  samples: string[];
  port: number;
  isRange?: boolean;
  /** It belongs in the list, but most clusters work without it. */
  optional?: boolean;
}

async function clusterTargets(context: CheckContext): Promise<Target[]> {
  const { host, cluster, node, localAPIEndpoint, apiServerEndpoint } = context;
  const port = localAPIEndpoint?.bindPort ?? 6443;
  const own = localAPIEndpoint?.advertiseAddress ?? (await defaultAddress(host));
  const endpoints = [own, apiServerEndpoint, cluster?.cluster.controlPlaneEndpoint].flatMap((endpoint) => {
    if (!endpoint) return [];
    const target = splitHostPort(endpoint);
    return { entry: target.host, samples: [target.host], port: target.port ?? port };
  });
  if (!cluster) return endpoints;
  const { serviceSubnet, podSubnet, dnsDomain } = cluster.cluster.networking;
  const ranges = [...splitSubnets(serviceSubnet), ...splitSubnets(podSubnet)].map((subnet) => ({
    entry: subnet,
    samples: [addressAt(subnet, 1), addressAt(subnet, 2)],
    port: 443,
    isRange: true,
  }));
  // The API server calls webhooks by these names, and kubelets by their nodes' names or addresses.
  const names = ['.svc', `.${dnsDomain}`].map((entry) => ({ entry, samples: [`hook.default${entry}`], port: 443 }));
  names.push({ entry: node.name, samples: [node.name], port: 10250 });
  return [...endpoints, ...ranges, ...names.map((name) => ({ ...name, optional: true }))];
}

function proxied(environment: Environment, targets: Target[]): Target[] {
  if (!proxyVariable(environment, 'HTTPS')) return [];
  return targets.filter(({ samples, port }) => !samples.every((sample) => bypassesProxy(environment, sample, port)));
}

function completeNoProxy(environment: Environment, targets: Target[]): string {
  const missing = proxied(environment, targets).map(({ entry }) => entry);
  return [...new Set([...noProxyEntries(environment), ...missing])].join(',');
}

function entriesOf(targets: Target[]): string {
  return [...new Set(targets.map(({ entry }) => entry))].join(', ');
}

/** The kubelet and the control plane inherit this shell's proxy variables, and keep them. */
export async function checkProxy(context: CheckContext): Promise<Finding[]> {
  const { environment } = context.host.machine;
  if (!proxyVariable(environment, 'HTTPS')) return [];
  const targets = await clusterTargets(context);
  const affected = proxied(environment, targets).filter(({ optional }) => !optional);
  const noProxy = completeNoProxy(environment, targets);
  const remedies = [
    command("Set this, with the other nodes' network added, and run nodeboot again.", 'export', `NO_PROXY=${noProxy}`),
  ];
  return ['HTTPProxy', 'HTTPProxyCIDR'].flatMap((check) => {
    const some = affected.filter(({ isRange = false }) => isRange === (check === 'HTTPProxyCIDR'));
    const cause = `Traffic to ${entriesOf(some)} would go through the proxy in HTTPS_PROXY.`;
    return some.length === 0 ? [] : warningFinding('proxy-captures-cluster', cause, { remedies, check });
  });
}

export async function checkRuntimeProxy(context: ClusterCheckContext): Promise<Finding[]> {
  const ofRuntime = (await context.runtime()).process?.environment;
  if (!ofRuntime) return [];
  const ofShell = context.host.machine.environment;
  const service = runtimeName(context.cri.socket);
  const finding = (cause: string, variables: Record<string, string>, ...more: Remedy[]): Finding[] => {
    const remedies: Remedy[] = [{ kind: 'set-service-environment', service, variables }, ...more];
    return [warningFinding('runtime-proxy', cause, { remedies })];
  };

  const proxy = proxyVariable(ofShell, 'HTTPS');
  if (proxyVariable(ofRuntime, 'HTTPS')) {
    const targets = await clusterTargets(context);
    const services = splitSubnets(context.cluster.cluster.networking.serviceSubnet);
    const affected = proxied(ofRuntime, targets).filter(({ entry }) => services.includes(entry));
    if (affected.length === 0) return [];
    const cause = `${service} has a proxy whose NO_PROXY lacks ${entriesOf(affected)}. CNI plugins inherit it, and may be unable to reach the API server.`;
    return finding(cause, { NO_PROXY: completeNoProxy(ofRuntime, targets) });
  }
  if (!proxy) return [];
  const variables = { HTTPS_PROXY: proxy, NO_PROXY: completeNoProxy(ofShell, await clusterTargets(context)) };
  const cause = `This shell has a proxy and ${service} has none, so it pulls images directly.`;
  const ignore = advice('No action is needed if the images are present or their registry is reachable.');
  return finding(cause, variables, ignore);
}
