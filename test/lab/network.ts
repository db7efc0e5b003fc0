// A lab's network: a bridge in the gateway's namespace, with no way out.
import { execa } from 'execa';

export type Family = 'ipv4' | 'dual' | 'ipv6';

export interface Link {
  /** The last part of the host's addresses. */
  number: number;
  family: Family;
  forwarding: boolean;
}

export const gatewayNumber = 1;
export const address4 = (number: number): string => `10.77.0.${number}`;
export const address6 = (number: number): string => `fd77::${number}`;

export function podRanges({ number, family }: Link): string[] {
  return byFamily(family, [`10.244.${number}.0/24`], [`fd44:0:0:${number}::/64`]);
}

export function byFamily<T>(family: Family, ipv4: T[], ipv6: T[]): T[] {
  return [...(family === 'ipv6' ? [] : ipv4), ...(family === 'ipv4' ? [] : ipv6)];
}

export async function createGateway(namespace: string): Promise<void> {
  await execa`ip netns add ${namespace}`;
  await ip(namespace, [
    'link set lo up',
    // Left to itself a bridge takes a port's hardware address, and changes it when that port goes.
    `link add br0 address ${hardwareAddress(gatewayNumber)} type bridge`,
    `addr add ${address4(gatewayNumber)}/24 dev br0`,
    'link set br0 up',
  ]);
  await setForwarding(namespace, 'ipv4', true);
}

/** Makes a host's namespace and plugs it into the bridge. The gateway routes its pods' traffic. */
export async function connect(gateway: string, namespace: string, link: Link): Promise<void> {
  const { number, family } = link;
  const [pods4, pods6] = podRanges({ ...link, family: 'dual' });

  await execa`ip netns add ${namespace}`;
  await ip(gateway, [
    `link add v${number} type veth peer name eth0 address ${hardwareAddress(number)} netns ${namespace}`,
    `link set v${number} master br0 up`,
    ...byFamily(
      family,
      [`route replace ${pods4} via ${address4(number)}`],
      [`addr replace ${address6(gatewayNumber)}/64 dev br0 nodad`, `route replace ${pods6} via ${address6(number)}`],
    ),
  ]);
  await ip(namespace, [
    'link set lo up',
    'link set eth0 up',
    ...byFamily(
      family,
      [`addr add ${address4(number)}/24 dev eth0`, `route add default via ${address4(gatewayNumber)}`],
      [`addr add ${address6(number)}/64 dev eth0 nodad`, `route add ::/0 via ${address6(gatewayNumber)}`],
    ),
  ]);
  if (family !== 'ipv4') await setForwarding(gateway, 'ipv6', true);
  await setForwarding(namespace, family, link.forwarding);
}

export async function disconnect(gateway: string, namespace: string, { number }: Link): Promise<void> {
  // The kernel frees a namespace's devices late, and the next boot needs this name at once.
  await execa({ reject: false })`ip -n ${gateway} link del v${number}`;
  await execa`ip netns del ${namespace}`;
}

function hardwareAddress(number: number): string {
  return `02:77:00:00:00:${number.toString(16).padStart(2, '0')}`;
}

async function ip(namespace: string, commands: string[]): Promise<void> {
  await execa({ input: commands.join('\n') + '\n' })`ip -n ${namespace} -batch -`;
}

async function setForwarding(namespace: string, family: Family, on: boolean): Promise<void> {
  const files = byFamily(family, ['/proc/sys/net/ipv4/ip_forward'], ['/proc/sys/net/ipv6/conf/all/forwarding']);
  await execa({ input: on ? '1' : '0' })`ip netns exec ${namespace} tee ${files}`;
}
