import type { Host } from '../../host/host.ts';
import { describeNeighbour, deviceOf, otherHolder, segmentOf } from '../../host/neighbours.ts';
import {
  addressAt,
  cidrContains,
  familyOf,
  networkOf,
  parseCidr,
  parseSubnets,
  scopeOf,
  splitHostPort,
} from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { ApiEndpoint, ClusterConfiguration, ClusterSettings } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import { configuredAddress } from '../../state/virtual-address.ts';
import { hasAddress, outwardAddresses } from './addresses.ts';
import type { ClusterCheckContext } from './context.ts';
import { packageRemedy } from './packages.ts';

const PROGRAMS = {
  keepalived: 'holds the virtual address',
  curl: "checks the API server's health for keepalived",
  ip: 'finds out who has the virtual address',
};

function unusable(cause: string, fix: string): Finding {
  return errorFinding('virtual-address-unusable', cause, { remedies: [advice(fix)] });
}

async function checkPrograms(host: Host): Promise<Finding[]> {
  const findings = Object.entries(PROGRAMS).map(async ([name, use]) => {
    if (await host.processes.find(name)) return [];
    const details = { remedies: [await packageRemedy(host, name)], check: `FileExisting-${name}` };
    return errorFinding('program-missing', `${name}, which ${use}, is not installed.`, details);
  });
  return (await Promise.all(findings)).flat();
}

/** Nothing forwards the traffic: clients reach the holder's API server itself. */
function checkEndpoint(address: string, cluster: ClusterConfiguration, own: ApiEndpoint): Finding | undefined {
  const { controlPlaneEndpoint = address, networking, apiServer } = cluster;
  const { host, port = own.bindPort } = splitHostPort(controlPlaneEndpoint);
  if (familyOf(host) && host !== address) {
    const cause = `The controlPlaneEndpoint, ${controlPlaneEndpoint}, is not the virtual address ${address}, so no client would use that.`;
    return unusable(cause, 'Leave controlPlaneEndpoint out, or give a DNS name for the virtual address.');
  }
  if (port !== own.bindPort) {
    const cause = `Clients use port ${port} of the virtual address, but this API server listens on ${own.bindPort}.`;
    return unusable(cause, 'Use the same port in controlPlaneEndpoint and on every control plane.');
  }
  const bound = argumentValue(apiServer.extraArgs, 'bind-address');
  if (bound && familyOf(bound) && scopeOf(bound) !== 'unspecified') {
    const cause = `The API server listens only on ${bound}, and so not on the virtual address.`;
    return unusable(cause, 'Remove bind-address from apiServer.extraArgs.');
  }
  const ranges = [networking.podSubnet, networking.serviceSubnet].flatMap(parseSubnets);
  const range = ranges.find((one) => cidrContains(one, address));
  return (
    range && unusable(`The virtual address ${address} is in the cluster's range ${range.text}.`, 'Choose another.')
  );
}

function inUse(address: string, by: string): Finding {
  return errorFinding('virtual-address-in-use', `The virtual address ${address} is in use by ${by}.`, {
    remedies: [advice('Choose an address that no host has, and that DHCP does not hand out.')],
  });
}

function checkSegment(host: Host, address: string): Finding | undefined {
  const own = segmentOf(host, address);
  if (!own && hasAddress(host, address)) return inUse(address, 'this host');
  if (!own) {
    const networks = outwardAddresses(host).flatMap(({ family, cidr }) => (family === 4 ? networkOf(cidr) : []));
    const cause = `The virtual address ${address} is on none of this host's networks: ${networks.join(', ') || 'it has none'}.`;
    return unusable(cause, 'Choose an address on a network that all control planes share, or use a load balancer.');
  }
  const { first = 0n, last = 0n } = parseCidr(own.cidr) ?? {};
  if (![0, Number(last - first)].some((index) => addressAt(own.cidr, index) === address)) return undefined;
  return unusable(`${address} is the network or broadcast address of ${networkOf(own.cidr)}.`, 'Choose another.');
}

async function checkUnused(host: Host, address: string): Promise<Finding[]> {
  const own = segmentOf(host, address);
  if (!own || (await configuredAddress(host.files)) === address) return [];
  if (hasAddress(host, address)) return [inUse(address, 'this host')];
  const holder = await attemptRead(() => otherHolder(host, address, deviceOf(own)));
  if (holder.status === 'unreadable') return holder.failure.findings;
  return holder.value ? [inUse(address, describeNeighbour(holder.value))] : [];
}

/** With `isNew`, the cluster does not have the address yet, so nobody may. */
export async function checkAddressOfNode(
  host: Host,
  { cluster, nodeboot, localAPIEndpoint }: ClusterSettings & { localAPIEndpoint?: ApiEndpoint },
  { isNew }: { isNew: boolean },
): Promise<Finding[]> {
  const address = nodeboot?.virtualAddress;
  if (!address || !localAPIEndpoint) return [];
  const problems = [checkEndpoint(address, cluster, localAPIEndpoint) ?? [], checkSegment(host, address) ?? []].flat();
  const mayAsk = isNew && problems.length === 0 && host.machine.uid === 0 && (await host.processes.find('ip'));
  const found = [...problems, ...(mayAsk ? await checkUnused(host, address) : [])];
  return [...(await checkPrograms(host)), ...found.map((finding) => ({ ...finding, check: 'VirtualAddress' }))];
}

export function checkVirtualAddress(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster, localAPIEndpoint, command } = context;
  return checkAddressOfNode(host, { ...cluster, localAPIEndpoint }, { isNew: command === 'init' });
}
