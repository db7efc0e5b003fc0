import type { Host } from '../../host/host.ts';
import type { InterfaceAddress } from '../../host/network.ts';
import { defaultAddress, readRoutes, routeTo } from '../../host/routes.ts';
import { addressAt, canonicalAddress, familyOf, scopeOf, splitSubnets, type Family } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digString } from '../../model/json.ts';
import { advice, command as runCommand } from '../../model/remedy.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';
import { kubeletArgument } from './kubelet-settings.ts';
import { addressesInHostsFile } from './names.ts';

/** Interfaces of container networks and hypervisors, which do not reach other nodes. */
export const VIRTUAL =
  /^(lo$|cni|flannel|cali|tunl|vxlan|cilium|lxc|lxd|kube-|nodelocal|weave|antrea|ovn|wireguard\.cali|veth|docker|br-[0-9a-f]{12}|podman|virbr)/;

export function outwardAddresses({ network }: Host): InterfaceAddress[] {
  return network.addresses().filter((each) => scopeOf(each.address) === 'global' && !VIRTUAL.test(each.interface));
}

export function describeAddresses(addresses: InterfaceAddress[]): string {
  return addresses.map((each) => `${each.address} (${each.interface})`).join(', ') || 'none';
}

export function hasAddress({ network }: Host, address: string): boolean {
  const wanted = canonicalAddress(address);
  return network.addresses().some((each) => familyOf(each.address) && canonicalAddress(each.address) === wanted);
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
export async function kubeletsChoice(
  host: Host,
  name: string,
  family?: Family,
): Promise<{ taken?: string; isNamed: boolean; candidates: InterfaceAddress[] }> {
  const outward = outwardAddresses(host);
  const named = (await addressesInHostsFile(host, name)).find((address) =>
    outward.some((each) => each.address === address),
  );
  const taken = named ?? (await defaultAddress(host, family));
  const candidates = outward.filter((each) => each.family === familyOf(taken ?? ''));
  return { taken, isNamed: named !== undefined, candidates };
}

/** The kubelet follows the advertise address or the route to the API, so only a default advertise address is a guess. */
async function checkAddressChoice({
  host,
  node,
  localAPIEndpoint,
  command,
  origins,
}: CheckContext): Promise<Finding[]> {
  const isChosen = origins.some(({ field }) => field.endsWith('advertiseAddress'));
  if (command === 'doctor' || !localAPIEndpoint || isChosen) return [];
  const advertised = localAPIEndpoint.advertiseAddress;
  const { taken, isNamed, candidates } = await kubeletsChoice(host, node.name, familyOf(advertised));
  if (new Set(candidates.map((each) => each.interface)).size < 2 || (isNamed && taken === advertised)) return [];
  const cause = `This host has several addresses: ${describeAddresses(candidates)}. The node will use ${advertised}.`;
  const remedies = [advice('Use --node-ip to select the one that the other nodes can reach.')];
  return [warningFinding('address-ambiguous', cause, { remedies })];
}

/** Pod network add-ons run on the host's network, and find the API server at its address in the first Service range. */
export async function checkRoutes({ host, cluster, finished }: ClusterCheckContext): Promise<Finding[]> {
  // IPVS puts the Service addresses on an interface, and what replaces kube-proxy has its own means.
  if (cluster.cluster.proxy.disabled || digString(cluster.proxy, 'mode') === 'ipvs') return [];
  if ((await host.files.tryRead('/proc/net/route')) === undefined) return [];
  const routes = await readRoutes(host.files);
  return splitSubnets(cluster.cluster.networking.serviceSubnet).flatMap((subnet, index) => {
    const address = addressAt(subnet, 1);
    if (routeTo(routes, address)) return [];
    const family = familyOf(address);
    const device = outwardAddresses(host).find((each) => each.family === family)?.interface;
    const cause = `This host has no IPv${family} default route and no route to the Service range ${subnet}, so pods on the host's network, such as those of a CNI add-on, cannot reach Services.`;
    const remedies = [
      advice(`In the host's network settings, add a default route, or a route to ${subnet} through any interface.`),
      ...(device ? [runCommand('To add one until the next boot:', 'ip', 'route', 'add', subnet, 'dev', device)] : []),
    ];
    return (index === 0 && !finished ? errorFinding : warningFinding)('no-default-route', cause, { remedies });
  });
}
