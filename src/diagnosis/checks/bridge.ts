import type { Node } from 'kubernetes-types/core/v1';
import type { CriClient } from '../../cri/client.ts';
import type { Host } from '../../host/host.ts';
import { readRoutes } from '../../host/routes.ts';
import { nodeRef } from '../../kube/resources.ts';
import { cidrContains, addressAt, networkOf, parseCidr, parseSubnets } from '../../model/addresses.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { dig, digString, tryParseJson } from '../../model/json.ts';
import { CNI_CONF_DIR } from '../../model/paths.ts';
import { command } from '../../model/remedy.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import type { ClusterCheckContext } from './context.ts';
import { cniConfigFiles } from './programs.ts';

const FLANNEL = /"type"\s*:\s*"flannel"/;

async function readCniConfig(host: Host, directory = CNI_CONF_DIR): Promise<{ file?: string; text: string }> {
  const [file] = await cniConfigFiles(host, directory);
  return { file, text: (file && (await host.files.tryRead(file))) ?? '' };
}

async function runtimeCniConfig({ host, runtime }: ClusterCheckContext): ReturnType<typeof readCniConfig> {
  return readCniConfig(host, (await runtime()).status?.settings.cniConfDir);
}

/** IPv4 only, since the bridge plugin accepts other IPv6 ranges. A bridge with no carrier shows only in the routes. */
async function networksOn({ network, files }: Host, name: string): Promise<string[]> {
  const isOn = (each: { interface: string; family: number }): boolean => each.interface === name && each.family === 4;
  const addresses = network.addresses().filter(isOn);
  const routes = (await readRoutes(files)).filter((route) => isOn(route) && !route.gateway);
  return [...addresses.map(({ cidr }) => cidr), ...routes.map(({ destination }) => destination)].map(networkOf);
}

function bridgePlugin(text: string): { plugin: unknown; name: string } | undefined {
  const config = tryParseJson(text);
  const plugin = [dig(config, 'plugins') ?? config].flat().find((each) => dig(each, 'type') === 'bridge');
  return plugin === undefined ? undefined : { plugin, name: digString(plugin, 'bridge') ?? 'cni0' };
}

/** The bridge that the CNI configuration gives an address, and the ranges that it may be from. */
function configuredBridge(text: string): { name: string; networks: string[] } | undefined {
  const { plugin, name = '' } = bridgePlugin(text) ?? {};
  const isGateway = dig(plugin, 'isGateway') === true || dig(plugin, 'isDefaultGateway') === true;
  const subnets = [dig(plugin, 'ipam'), dig(plugin, 'ipam', 'ranges')].flat(3).map((each) => digString(each, 'subnet'));
  const networks = subnets.flatMap((subnet) => (subnet && parseCidr(subnet)?.family === 4 ? networkOf(subnet) : []));
  if (!isGateway || dig(plugin, 'forceAddress') === true || networks.length === 0) return undefined;
  return { name, networks };
}

/** The name of the bridge that holds this node's part of the pod range, if the CNI configuration has one. */
export async function podBridge(context: ClusterCheckContext): Promise<string | undefined> {
  return bridgePlugin((await runtimeCniConfig(context)).text)?.name;
}

function removal(name: string): Pick<Finding, 'remedies'> {
  return { remedies: [command('Delete it. The pod network creates it again.', 'ip', 'link', 'delete', name)] };
}

/** The bridge plugin gives no pod a network while its bridge has an address from another range. */
export async function checkOldBridge(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster, resuming } = context;
  if (resuming) return [];
  const { file, text } = await runtimeCniConfig(context);
  const bridge = configuredBridge(text);
  if (bridge) {
    const stale = (await networksOn(host, bridge.name)).find((network) => !bridge.networks.includes(network));
    const cause = `${bridge.name} has an address in ${stale}, left from an earlier pod range, but ${file} gives pods ${bridge.networks.join(', ')}. No pod would get a network.`;
    return stale ? [errorFinding('leftover-bridge', cause, removal(bridge.name))] : [];
  }
  const ranges = parseSubnets(cluster.cluster.networking.podSubnet);
  const findings = ['cni0', 'flannel.1'].map(async (name) => {
    const isOutside = (network: string): boolean => !ranges.some((range) => cidrContains(range, addressAt(network, 0)));
    const stale = (await networksOn(host, name)).find(isOutside);
    if (!stale || ranges.length === 0) return [];
    // Another add-on may not use the interface at all.
    const isUsed = name === 'cni0' && FLANNEL.test(text);
    const cause = `${name} has an address in ${stale}, left from an earlier cluster and outside the pod range, so pod networking ${isUsed ? 'would' : 'may'} fail.`;
    return (isUsed ? errorFinding : warningFinding)('leftover-bridge', cause, removal(name));
  });
  return (await Promise.all(findings)).flat();
}

/** Flannel gives cni0 the Node's own part of the pod range, which is known only once the Node has registered. */
export async function checkBridgeAgainstNode({ host, api, nodeName }: ClusterView, cri: CriClient): Promise<Finding[]> {
  const networks = await networksOn(host, 'cni0');
  if (networks.length === 0) return [];
  const { file, text } = await readCniConfig(host, (await cri.status()).settings.cniConfDir);
  if (file && !FLANNEL.test(text)) return [];
  const assigned = (await api.get<Node>(nodeRef(nodeName)))?.spec?.podCIDRs ?? [];
  const stale = networks.find((network) => !assigned.includes(network));
  if (!stale || assigned.length === 0) return [];
  const cause = `cni0 has an address in ${stale}, left from when this host was another Node, but its pods now get ${assigned.join(', ')}. Flannel ${file ? 'gives' : 'would give'} none of them a network.`;
  return [(file ? errorFinding : warningFinding)('leftover-bridge', cause, removal('cni0'))];
}
