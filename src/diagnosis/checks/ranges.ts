import { nameservers } from '../../host/resolv-conf.ts';
import { readRoutes } from '../../host/routes.ts';
import { addressAt, cidrContains, cidrsOverlap, parseCidr, parseSubnets, type Cidr } from '../../model/addresses.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { dig } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { outwardAddresses, VIRTUAL } from './addresses.ts';
import { podBridge } from './bridge.ts';
import type { ClusterCheckContext } from './context.ts';
import { podResolvConf } from './names.ts';

/** Something that a cluster range should stay clear of. */
interface Neighbour {
  what: string;
  isIn(range: Cidr): boolean;
  /** The node cannot work without it. */
  isNeeded?: boolean;
}

function needed(what: string, address: string): Neighbour {
  return { what: `${what}, ${address}`, isIn: (range) => cidrContains(range, address), isNeeded: true };
}

function network(what: string, cidr: string): Neighbour {
  return { what, isIn: (range) => parseSubnets(cidr).some((other) => cidrsOverlap(range, other)) };
}

/** The most serious come first. */
async function neighbours(context: ClusterCheckContext, isNew: boolean): Promise<Neighbour[]> {
  const { host, cluster, localAPIEndpoint } = context;
  const { podSubnet, serviceSubnet } = cluster.cluster.networking;
  // A host may use the cluster's DNS on purpose.
  const ofCluster = [addressAt(serviceSubnet, 10), dig(cluster.kubelet, 'clusterDNS')].flat();
  const servers = nameservers((await host.files.tryRead((await podResolvConf(context)).path)) ?? '');
  const bridge = await podBridge(context);
  const podRanges = parseSubnets(podSubnet);
  const isOfPods = (name: string, cidr: string): boolean =>
    name === bridge &&
    podRanges.some(
      (range) => cidrContains(range, addressAt(cidr, 0)) && range.prefix <= (parseCidr(cidr)?.prefix ?? 0),
    );
  const routes = (await readRoutes(host.files)).filter((route) => !VIRTUAL.test(route.interface));
  const gateways = routes.flatMap(({ isDefault, gateway }) => (isDefault && gateway) || []);
  // In a cluster that exists, the pod network adds routes of its own. A VPN takes over the default route with two /1.
  const routed = routes.filter(
    ({ destination }) =>
      isNew && (parseCidr(destination)?.prefix ?? 0) > 1 && !serviceSubnet.split(',').includes(destination),
  );
  return [
    ...(localAPIEndpoint ? [needed("this node's address", localAPIEndpoint.advertiseAddress)] : []),
    ...gateways.map((gateway) => needed("this host's gateway", gateway)),
    ...servers
      .filter((server) => !ofCluster.includes(server))
      .map((server) => needed("this host's DNS server", server)),
    ...outwardAddresses(host)
      .filter((each) => !isOfPods(each.interface, each.cidr))
      .map((each) => network(`this host's network, ${each.cidr} on ${each.interface}`, each.cidr)),
    ...routed
      .filter((each) => !isOfPods(each.interface, each.destination))
      .map((each) => network(`the route to ${each.destination} on ${each.interface}`, each.destination)),
  ];
}

/** An error only for a new cluster, since the ranges cannot be changed afterwards. */
export async function checkRanges(context: ClusterCheckContext): Promise<Finding[]> {
  const { podSubnet, serviceSubnet } = context.cluster.cluster.networking;
  // A restore runs init's checks, with the CA of its backup.
  const isNew = context.command === 'init' && !context.resuming && context.clusterCa === undefined;
  const ofHost = await neighbours(context, isNew);
  const services = parseSubnets(serviceSubnet);
  const ofServices = services.map(({ text }) => ({ ...network(`the Service range ${text}`, text), isNeeded: true }));
  return [
    ...parseSubnets(podSubnet).map((range) => ({
      range,
      kind: 'pod',
      others: [...(isNew ? ofServices : []), ...ofHost],
    })),
    ...services.map((range) => ({ range, kind: 'Service', others: ofHost })),
  ].flatMap(({ range, kind, others }) => {
    const overlapped = others.find((other) => other.isIn(range));
    if (!overlapped) return [];
    const cause = `The ${kind} range ${range.text} overlaps ${overlapped.what}, which may become unreachable.`;
    const how =
      kind === 'pod' ? '--pod-network-cidr or networking.podSubnet' : '--service-cidr or networking.serviceSubnet';
    const fix = isNew
      ? `Choose an unused range with ${how}. It cannot be changed after init.`
      : "The cluster's ranges cannot be changed, so move that address or network out of the range.";
    const finding = isNew && overlapped.isNeeded ? errorFinding : warningFinding;
    return finding('range-overlaps-network', cause, { remedies: [advice(fix)] });
  });
}
