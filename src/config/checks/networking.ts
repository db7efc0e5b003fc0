import {
  addressAt,
  bitsOf,
  cidrContains,
  cidrsOverlap,
  familyOf,
  parseCidr,
  parseSubnets,
  scopeOf,
  splitHostPort,
  type Cidr,
} from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import { digList } from '../../model/json.ts';
import { DEFAULT_SERVICE_SUBNET } from '../cluster-defaults.ts';
import type { Document } from '../document.ts';

type Cluster = Document<'ClusterConfiguration'>;

const PODS = 'networking.podSubnet';
const SERVICES = 'networking.serviceSubnet';
/** The DNS Service takes the tenth address. */
const MIN_SERVICE_BITS = 4;
const MAX_SERVICE_BITS = 20;
/** The controller manager hands out at most 2^16 ranges. */
const MAX_NODE_BITS = 16;

function serviceRanges(cluster: Cluster): Cidr[] {
  const given = cluster.contents().networking?.serviceSubnet;
  return parseSubnets(given ?? (cluster.has(SERVICES) ? undefined : DEFAULT_SERVICE_SUBNET));
}

function checkServiceSize(cluster: Cluster, { text, family, prefix }: Cidr): void {
  const bits = bitsOf(family);
  if (bits - prefix < MIN_SERVICE_BITS) {
    cluster.error(SERVICES, `${text} is too small.`, `Use /${bits - MIN_SERVICE_BITS} or wider.`);
  } else if (bits - prefix > MAX_SERVICE_BITS) {
    const fix = `Use /${bits - MAX_SERVICE_BITS} or narrower.`;
    cluster.warn('config-subnets', SERVICES, `${text} is larger than API servers before 1.33 accept.`, fix);
  }
}

function checkNodeMaskSize(cluster: Cluster, { text, family, prefix }: Cidr, dualStack: boolean): void {
  const given = cluster.argumentsAt('controllerManager.extraArgs');
  if (argumentValue(given, 'allocate-node-cidrs') === 'false') return;
  const flag = dualStack ? `node-cidr-mask-size-ipv${family}` : 'node-cidr-mask-size';
  const argument = given.findLast(({ name }) => name === flag || name === `node-cidr-mask-size-ipv${family}`);
  if (argument && !(/^\d+$/.test(argument.value) && Number(argument.value) <= bitsOf(family))) {
    cluster.error(argument.path, `must be a prefix length of at most ${bitsOf(family)}.`);
    return;
  }
  const share = argument ? Number(argument.value) : family === 4 ? 24 : 64;
  const setMask = `set ${flag} in controllerManager.extraArgs to ${Math.min(prefix + 8, bitsOf(family) - 2)}`;
  if (prefix > share) {
    const fix = `Use a range wider than /${share}, or ${setMask}.`;
    cluster.error(PODS, `${text} is smaller than the /${share} that each node gets.`, fix);
  } else if (share - prefix > MAX_NODE_BITS) {
    const fix = `Use /${share - MAX_NODE_BITS} or narrower, or ${setMask}.`;
    cluster.error(PODS, `${text} contains more than 65536 of the /${share} that each node gets.`, fix);
  } else if (prefix === share) {
    const fix = `For more nodes, use a range wider than /${share}.`;
    cluster.warn('config-subnets', PODS, `${text} has room for one node only.`, fix);
  }
}

export function checkNetworking(cluster: Cluster): void {
  const { networking, controlPlaneEndpoint } = cluster.contents();
  const pods = parseSubnets(networking?.podSubnet);
  const services = serviceRanges(cluster);
  for (const range of services) checkServiceSize(cluster, range);
  for (const range of pods) {
    checkNodeMaskSize(cluster, range, pods.length > 1);
    const overlapping = services.find((other) => cidrsOverlap(range, other));
    if (overlapping) {
      const text = `${range.text} overlaps the service range ${overlapping.text}, so a pod may get a Service's address.`;
      cluster.warn('config-subnets', PODS, text, 'Choose ranges that do not overlap.');
    }
  }
  const { host } = splitHostPort(controlPlaneEndpoint ?? '');
  if (familyOf(host) && scopeOf(host) === 'unspecified') {
    cluster.error('controlPlaneEndpoint', `is ${host}, which nothing can connect to.`, 'Give an address or a name.');
  }
}

/** Whether the ranges suit the address that the API server advertises. */
export function checkRangesAgainst(cluster: Cluster, address: string): void {
  const services = serviceRanges(cluster);
  const [first] = services;
  if (first && first.family !== familyOf(address)) {
    const text = `starts with ${first.text}, but the API server advertises ${address} and exits when their families differ.`;
    cluster.warn('config-subnets', SERVICES, text, `Put an IPv${familyOf(address)} range first.`);
  }
  const all = { [SERVICES]: services, [PODS]: parseSubnets(cluster.contents().networking?.podSubnet) };
  for (const [path, list] of Object.entries(all)) {
    const range = list.find((one) => cidrContains(one, address));
    const fix = "Choose a range that does not overlap the nodes' network.";
    if (range) cluster.warn('config-subnets', path, `${range.text} contains this node's own address, ${address}.`, fix);
  }
}

/** A link-local address is that of a DNS cache on each node. */
export function checkClusterDns(cluster: Cluster, kubelet: Document, skipPhases: string[] = []): void {
  const [range] = serviceRanges(cluster);
  const given = digList(kubelet.contents(), 'clusterDNS').map(String);
  const hasCoreDns = !cluster.contents().dns?.disabled && !skipPhases.some((name) => /^addon(\/coredns)?$/.test(name));
  if (!range || !hasCoreDns || given.length === 0 || bitsOf(range.family) - range.prefix < MIN_SERVICE_BITS) return;
  const address = addressAt(range.text, 10);
  const own = { ...range, ...parseCidr(`${address}/${bitsOf(range.family)}`) };
  const reachesCoreDns = (one: string): boolean =>
    familyOf(one) !== undefined && (cidrContains(own, one) || scopeOf(one) === 'link-local');
  if (given.some(reachesCoreDns)) return;
  const text = `does not have ${address}, the address that CoreDNS will have in the service range ${range.text}.`;
  kubelet.warn('config-harmful', 'clusterDNS', text, `Leave it out, or write ["${address}"].`);
}
