import type { Host } from '../../host/host.ts';
import type { InterfaceAddress } from '../../host/network.ts';
import { defaultAddress, readRoutes, type Route } from '../../host/routes.ts';
import {
  addressAt,
  canonicalAddress,
  cidrContains,
  cidrsOverlap,
  familyOf,
  parseCidr,
  scopeOf,
  splitSubnets,
} from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';
import { kubeletArgument } from './kubelet-settings.ts';
import { addressesInHostsFile, nameservers, podResolvConf } from './names.ts';

/** Interfaces of container networks and hypervisors, which do not reach other nodes. */
const VIRTUAL =
  /^(lo$|cni|flannel|cali|tunl|vxlan|cilium|lxc|lxd|kube-|nodelocal|weave|antrea|ovn|wireguard\.cali|veth|docker|br-[0-9a-f]{12}|podman|virbr)/;

function outwardAddresses({ network }: Host): InterfaceAddress[] {
  return network.addresses().filter((each) => scopeOf(each.address) === 'global' && !VIRTUAL.test(each.interface));
}

export function describeAddresses(addresses: InterfaceAddress[]): string {
  return addresses.map((each) => `${each.address} (${each.interface})`).join(', ') || 'none';
}

export function hasAddress({ network }: Host, address: string): boolean {
  const wanted = canonicalAddress(address);
  return network.addresses().some((each) => familyOf(each.address) && canonicalAddress(each.address) === wanted);
}

export function routesTo(routes: Route[], address: string): Route[] {
  return routes.filter(({ destination }) => {
    const range = parseCidr(destination);
    return range && cidrContains(range, address);
  });
}

async function checkAddress(
  host: Host,
  { address, role, effect, fatal }: { address: string; role: string; effect: string; fatal: boolean },
): Promise<Finding[]> {
  if (!familyOf(address) || scopeOf(address) === 'unspecified') return [];
  const remedies = [
    advice(`Choose one of this host's addresses with --node-ip: ${describeAddresses(outwardAddresses(host))}.`),
  ];
  if (scopeOf(address) === 'link-local') {
    const cause = `The ${role} ${address} is link-local, which Kubernetes does not allow for a node or an endpoint.`;
    return [errorFinding('address-link-local', cause, { remedies })];
  }
  // An interface without a carrier is not listed, so also try to bind.
  if (hasAddress(host, address) || (await host.network.listenError(0, address)) !== 'EADDRNOTAVAIL') return [];
  const cause = `The ${role} ${address} is not on any interface of this host, so ${effect}.`;
  return [(fatal ? errorFinding : warningFinding)('address-not-local', cause, { remedies })];
}

export async function checkAdvertiseAddress(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster, localAPIEndpoint } = context;
  if (!localAPIEndpoint) return [];
  const { local } = cluster.cluster.etcd;
  const fatal = !!local && ['client', 'peer'].some((kind) => !argumentValue(local.extraArgs, `listen-${kind}-urls`));
  const effect = fatal ? 'etcd cannot bind to it' : 'traffic to it must be forwarded here';
  return checkAddress(host, { address: localAPIEndpoint.advertiseAddress, role: 'advertise address', effect, fatal });
}

export async function checkNodeIp(context: CheckContext): Promise<Finding[]> {
  const nodeIp = await kubeletArgument(context, 'node-ip');
  if (!nodeIp) return checkAddressChoice(context);
  // With a cloud provider, the provider validates the address.
  const fatal = !(await kubeletArgument(context, 'cloud-provider'));
  const effect = 'the kubelet cannot use it';
  const findings = nodeIp.value
    .split(',')
    .map((address) => checkAddress(context.host, { address, role: 'node-ip', effect, fatal }));
  return (await Promise.all(findings)).flat();
}

/** Without `node-ip` the kubelet takes the address of the node's name, or else that of the default route. */
async function checkAddressChoice(context: CheckContext): Promise<Finding[]> {
  const { host, node, localAPIEndpoint, command, origins } = context;
  if (command === 'doctor') return [];
  const outward = outwardAddresses(host);
  const named = (await addressesInHostsFile(host, node.name)).find((address) =>
    outward.some((each) => each.address === address),
  );
  const advertised = localAPIEndpoint?.advertiseAddress;
  const taken = named ?? (await defaultAddress(host, familyOf(advertised ?? '')));
  const candidates = outward.filter(({ family }) => family === familyOf(taken ?? ''));
  if (taken === undefined || new Set(candidates.map((each) => each.interface)).size < 2) return [];
  const decided =
    advertised === undefined ? named : (named ?? origins.find(({ field }) => field.endsWith('advertiseAddress')));
  if (decided && (advertised ?? taken) === taken) return [];

  const apart =
    advertised === undefined || advertised === taken ? '' : `, while the API server advertises ${advertised}`;
  const cause = `This host has several addresses: ${describeAddresses(candidates)}. The kubelet will probably use ${taken}${apart}.`;
  const remedies = [advice('Use --node-ip to select the one that the other nodes can reach.')];
  return [warningFinding('address-ambiguous', cause, { remedies })];
}

export async function checkRoutes({ host, cluster }: ClusterCheckContext): Promise<Finding[]> {
  if ((await host.files.tryRead('/proc/net/route')) === undefined) return [];
  const routes = await readRoutes(host.files);
  return splitSubnets(cluster.cluster.networking.serviceSubnet).flatMap((subnet) => {
    const address = addressAt(subnet, 1);
    if (routesTo(routes, address).length > 0) return [];
    const cause = `This host has no IPv${familyOf(address)} default route and no route to the Service range ${subnet}, so the host and its pods cannot reach Services.`;
    const remedies = [advice(`Add a default route, or a route to ${subnet} through any interface.`)];
    return warningFinding('no-default-route', cause, { remedies });
  });
}

export async function checkRanges(context: ClusterCheckContext): Promise<Finding[]> {
  const { host } = context;
  const { podSubnet, serviceSubnet } = context.cluster.cluster.networking;
  const servers = nameservers((await host.files.tryRead((await podResolvConf(context)).path)) ?? '');
  const ranges = [
    ...splitSubnets(podSubnet).map((subnet) => ({ subnet, kind: 'pod' })),
    ...splitSubnets(serviceSubnet).map((subnet) => ({ subnet, kind: 'Service' })),
  ];
  return ranges.flatMap(({ subnet, kind }) => {
    const range = parseCidr(subnet);
    if (!range) return [];
    const lan = outwardAddresses(host).find(({ cidr }) => {
      const network = parseCidr(cidr);
      return network && cidrsOverlap(range, network);
    });
    const server = servers.find((address) => cidrContains(range, address));
    if (!lan && !server) return [];
    const overlapped = lan
      ? `this host's network, ${lan.cidr} on ${lan.interface}`
      : `this host's DNS server, ${server}`;
    const cause = `The ${kind} range ${subnet} overlaps ${overlapped}, which may become unreachable.`;
    const remedies = [advice(`Choose an unused ${kind} range. It cannot be changed after init.`)];
    return warningFinding('range-overlaps-network', cause, { remedies });
  });
}

export async function checkOldBridge({ host, cluster, resuming }: ClusterCheckContext): Promise<Finding[]> {
  const ranges = splitSubnets(cluster.cluster.networking.podSubnet).flatMap((subnet) => parseCidr(subnet) ?? []);
  const stale = host.network
    .addresses()
    .filter((each) => /^(cni0|flannel\.1)$/.test(each.interface) && scopeOf(each.address) === 'global')
    .find(({ address }) => !ranges.some((range) => cidrContains(range, address)));
  if (resuming || ranges.length === 0 || !stale) return [];
  const cause = `${stale.interface} has ${stale.cidr} from an earlier cluster, outside the pod range, so pod networking may fail.`;
  const fix = `Remove it with "ip link delete ${stale.interface}", and that cluster's files in /etc/cni/net.d.`;
  return [warningFinding('leftover-bridge', cause, { remedies: [advice(fix)] })];
}
