// What must not go through a proxy.
import type { Host } from '../../host/host.ts';
import { defaultAddress } from '../../host/routes.ts';
import { familyOf, networkOf, parseCidr, scopeOf, splitHostPort, splitSubnets } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import {
  bypassesProxy,
  noProxyEntries,
  proxyVariable,
  rangeBypassesProxy,
  targetOf,
  type Environment,
} from '../../model/proxy.ts';
import { outwardAddresses } from './addresses.ts';
import type { ClusterCheckContext } from './context.ts';

type Subject = Pick<ClusterCheckContext, 'cluster' | 'node' | 'localAPIEndpoint' | 'apiServerEndpoint'>;

/** Something within the cluster, as the `NO_PROXY` entry that covers it. */
export interface Target {
  entry: string;
  port: number;
  /** `api` is where other hosts serve the API. `optional` belongs in the list, but most clusters work without it. */
  kind?: 'api' | 'optional';
}

/** The address at which other nodes reach this one. */
export async function nodeAddress(
  host: Host,
  { cluster, node, localAPIEndpoint }: Subject,
): Promise<string | undefined> {
  const given = argumentValue(node.kubeletExtraArgs, 'node-ip')
    ?.split(',')
    .find((one) => familyOf(one) && scopeOf(one) === 'global');
  return localAPIEndpoint?.advertiseAddress ?? given ?? cluster.detected?.nodeIp ?? defaultAddress(host);
}

export async function clusterTargets(host: Host, subject: Subject): Promise<Target[]> {
  const { cluster, node, localAPIEndpoint, apiServerEndpoint } = subject;
  const { controlPlaneEndpoint, networking, etcd } = cluster.cluster;
  const apiPort = localAPIEndpoint?.bindPort ?? 6443;
  const own = await nodeAddress(host, subject);
  // The API server calls kubelets at their addresses, and the other nodes are most likely on this one's network.
  const lan = outwardAddresses(host).filter(({ address }) => address === own);
  const ranges = [
    ...lan.map(({ cidr }) => networkOf(cidr)),
    ...splitSubnets(networking.serviceSubnet),
    ...splitSubnets(networking.podSubnet),
  ];
  const members = (localAPIEndpoint && etcd.external?.endpoints) ?? [];
  return [
    ...ranges.map((entry) => ({ entry, port: 443 })),
    ...(own ? [{ entry: own, port: apiPort }] : []),
    ...[apiServerEndpoint, controlPlaneEndpoint].flatMap((endpoint): Target[] => {
      if (!endpoint) return [];
      const { host: entry, port = apiPort } = splitHostPort(endpoint);
      return [{ entry, port, kind: 'api' }];
    }),
    ...members
      .filter((url) => URL.canParse(url))
      .map((url) => targetOf(new URL(url)))
      .map(({ host: entry, port }) => ({ entry, port })),
    // The API server calls webhooks by this name.
    { entry: '.svc', port: 443, kind: localAPIEndpoint ? undefined : 'optional' },
    { entry: `.${networking.dnsDomain}`, port: 443, kind: 'optional' },
    { entry: node.name, port: 10250, kind: 'optional' },
  ];
}

export function isProxied(environment: Environment, { entry, port }: Target): boolean {
  if (!proxyVariable(environment, 'HTTPS')) return false;
  const range = parseCidr(entry);
  if (range) return !rangeBypassesProxy(environment, range);
  return !bypassesProxy(environment, entry.startsWith('.') ? `hook.default${entry}` : entry, port);
}

/** The variables, with what is missing added to the `NO_PROXY` that Go reads. */
export function withTargets(variables: Record<string, string>, targets: Target[]): Record<string, string> {
  const name = variables['no_proxy'] && !variables['NO_PROXY'] ? 'no_proxy' : 'NO_PROXY';
  return targets.reduce(
    (result, target) =>
      isProxied(result, target) ? { ...result, [name]: [...noProxyEntries(result), target.entry].join(',') } : result,
    variables,
  );
}
