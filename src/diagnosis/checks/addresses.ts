import type { Host } from '../../host/host.ts';
import type { InterfaceAddress } from '../../host/network.ts';
import { defaultAddress, readRoutes } from '../../host/routes.ts';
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
import type { ClusterInspection, Inspection } from './check.ts';
import { kubeletArgument } from './kubelet-settings.ts';
import { addressesInHostsFile, nameservers, podResolvConf } from './names.ts';

/** Interfaces that container networks and hypervisors make, which lead to no other node. */
const VIRTUAL =
  /^(lo$|cni|flannel|cali|tunl|vxlan|cilium|lxc|lxd|kube-|nodelocal|weave|antrea|ovn|wireguard\.cali|veth|docker|br-[0-9a-f]{12}|podman|virbr)/;

function outwardAddresses({ network }: Host): InterfaceAddress[] {
  return network.addresses().filter((each) => scopeOf(each.address) === 'global' && !VIRTUAL.test(each.interface));
}

function listed(addresses: InterfaceAddress[]): string {
  return addresses.map((each) => `${each.address} (${each.interface})`).join(', ') || 'none';
}

/** An interface without a carrier is not listed, so binding has the last word. */
async function isLocal({ network }: Host, address: string): Promise<boolean> {
  if (network.addresses().some((each) => canonicalAddress(each.address) === canonicalAddress(address))) return true;
  return (await network.listenError(0, address)) !== 'EADDRNOTAVAIL';
}

async function judgeAddress(
  host: Host,
  { address, role, harm, fatal, check }: { address: string; role: string; harm: string; fatal: boolean; check: string },
): Promise<Finding[]> {
  if (!familyOf(address) || scopeOf(address) === 'unspecified') return [];
  const remedies = [advice(`Choose one of this host's addresses with --node-ip: ${listed(outwardAddresses(host))}.`)];
  if (scopeOf(address) === 'link-local') {
    const cause = `The ${role} ${address} is link-local, which Kubernetes refuses as a node's or an endpoint's address.`;
    return [errorFinding('address-link-local', cause, { remedies, check })];
  }
  if (await isLocal(host, address)) return [];
  const cause = `The ${role} ${address} is not on any interface of this host, so ${harm}.`;
  return [(fatal ? errorFinding : warningFinding)('address-not-local', cause, { remedies, check })];
}

export async function checkAdvertiseAddress({
  host,
  cluster,
  localAPIEndpoint,
}: ClusterInspection): Promise<Finding[]> {
  if (!localAPIEndpoint) return [];
  const { local } = cluster.cluster.etcd;
  const fatal = !!local && ['client', 'peer'].some((kind) => !argumentValue(local.extraArgs, `listen-${kind}-urls`));
  return judgeAddress(host, {
    address: localAPIEndpoint.advertiseAddress,
    role: 'advertise address',
    harm: fatal ? 'etcd cannot bind to it' : 'something else must forward it to here',
    fatal,
    check: 'AdvertiseAddress',
  });
}

export async function checkNodeIp(inspection: Inspection): Promise<Finding[]> {
  const nodeIp = await kubeletArgument(inspection, 'node-ip');
  if (!nodeIp) return checkAddressChoice(inspection);
  // With a cloud provider, it is that which judges the address.
  const fatal = !(await kubeletArgument(inspection, 'cloud-provider'));
  const harm = 'the kubelet will not take it';
  const findings = nodeIp.value
    .split(',')
    .map((address) => judgeAddress(inspection.host, { address, role: 'node-ip', harm, fatal, check: 'NodeIP' }));
  return (await Promise.all(findings)).flat();
}

/** Without `node-ip` the kubelet takes the address of the node's name, or else that of the default route. */
async function checkAddressChoice({ host, node, localAPIEndpoint, command, origins }: Inspection): Promise<Finding[]> {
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
  const cause = `This host has several addresses: ${listed(candidates)}. The kubelet will likely take ${taken}${apart}.`;
  const remedies = [advice('Name the one that the other nodes can reach with --node-ip.')];
  return [warningFinding('address-ambiguous', cause, { remedies, check: 'NodeIP' })];
}

export async function checkRoutes({ host, cluster }: ClusterInspection): Promise<Finding[]> {
  if ((await host.files.tryRead('/proc/net/route')) === undefined) return [];
  const routes = await readRoutes(host.files);
  return splitSubnets(cluster.cluster.networking.serviceSubnet).flatMap((subnet) => {
    const address = addressAt(subnet, 1);
    const covers = (destination: string): boolean => {
      const range = parseCidr(destination);
      return range !== undefined && cidrContains(range, address);
    };
    if (routes.some(({ destination }) => covers(destination))) return [];
    const cause = `This host has no IPv${familyOf(address)} default route, nor any to the Service range ${subnet}, so it and its pods cannot reach Services.`;
    const remedies = [advice(`Add a default route, or a route to ${subnet} through any interface.`)];
    return warningFinding('no-default-route', cause, { remedies, check: 'DefaultRoute' });
  });
}

export async function checkRanges(inspection: ClusterInspection): Promise<Finding[]> {
  const { host } = inspection;
  const { podSubnet, serviceSubnet } = inspection.cluster.cluster.networking;
  const servers = nameservers((await host.files.tryRead((await podResolvConf(inspection)).path)) ?? '');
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
    const victim = lan ? `this host's network, ${lan.cidr} on ${lan.interface}` : `this host's DNS server, ${server}`;
    const cause = `The ${kind} range ${subnet} overlaps ${victim}, which may become unreachable.`;
    const remedies = [advice(`Choose a ${kind} range that is in use nowhere else; it cannot be changed after init.`)];
    return warningFinding('range-overlaps-network', cause, { remedies, check: 'NetworkRanges' });
  });
}

export async function checkOldBridge({ host, cluster, resuming }: ClusterInspection): Promise<Finding[]> {
  const ranges = splitSubnets(cluster.cluster.networking.podSubnet).flatMap((subnet) => parseCidr(subnet) ?? []);
  const stale = host.network
    .addresses()
    .filter((each) => /^(cni0|flannel\.1)$/.test(each.interface) && scopeOf(each.address) === 'global')
    .find(({ address }) => !ranges.some((range) => cidrContains(range, address)));
  if (resuming || ranges.length === 0 || !stale) return [];
  const cause = `${stale.interface} has ${stale.cidr} from an earlier cluster, outside the pod range, so pods may get no network.`;
  const remedies = [
    advice(`Remove it with "ip link delete ${stale.interface}", and that cluster's files in /etc/cni/net.d.`),
  ];
  return [warningFinding('leftover-bridge', cause, { remedies, check: 'CNIBridge' })];
}
