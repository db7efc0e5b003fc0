import ipaddr from 'ipaddr.js';
import { cidrContains, familyOf, parseCidr, scopeOf, type Family } from '../model/addresses.ts';
import { caught } from '../model/failure.ts';
import type { Files } from './files.ts';
import type { Host } from './host.ts';
import { ConnectionError } from './network.ts';

export interface Route {
  family: Family;
  interface: string;
  /** A CIDR. */
  destination: string;
  gateway?: string;
  isDefault: boolean;
}

const REJECT_FLAG = 0x200;
const LOOKUP_TIMEOUT_MS = 2000;

function route(family: Family, name: string, destination: Buffer, prefix: number, gateway: Buffer): Route {
  const text = (bytes: Buffer): string => ipaddr.fromByteArray([...bytes]).toString();
  return {
    family,
    interface: name,
    destination: `${text(destination)}/${prefix}`,
    gateway: gateway.some((byte) => byte !== 0) ? text(gateway) : undefined,
    isDefault: prefix === 0,
  };
}

function ipv4Route(line: string): Route[] {
  const [name = '', destination = '', gateway = '', flags = '', , , , mask = ''] = line.split(/\s+/);
  if (!/^[0-9A-F]{8}$/i.test(mask) || parseInt(flags, 16) & REJECT_FLAG) return [];
  const littleEndian = (hex: string): Buffer => Buffer.from(hex, 'hex').reverse();
  const prefix = parseInt(mask, 16).toString(2).replaceAll('0', '').length;
  return [route(4, name, littleEndian(destination), prefix, littleEndian(gateway))];
}

function ipv6Route(line: string): Route[] {
  const [destination = '', prefix = '', , , gateway = '', , , , flags = '', name] = line.split(/\s+/);
  if (name === undefined || parseInt(flags, 16) & REJECT_FLAG) return [];
  return [route(6, name, Buffer.from(destination, 'hex'), parseInt(prefix, 16), Buffer.from(gateway, 'hex'))];
}

/** IPv4 before IPv6, each in the kernel's order. */
export async function readRoutes(files: Files): Promise<Route[]> {
  const lines = async (path: string): Promise<string[]> => (await files.tryRead(path))?.split('\n') ?? [];
  const [ipv4, ipv6] = await Promise.all([lines('/proc/net/route'), lines('/proc/net/ipv6_route')]);
  return [...ipv4.flatMap(ipv4Route), ...ipv6.flatMap(ipv6Route)];
}

/** The most specific route that covers the address, which is the one that the kernel takes. */
export function routeTo(routes: Route[], address: string): Route | undefined {
  const covering = routes.flatMap((one) => {
    const range = parseCidr(one.destination);
    return range && cidrContains(range, address) ? { one, prefix: range.prefix } : [];
  });
  return covering.toSorted((first, second) => second.prefix - first.prefix)[0]?.one;
}

/** For a name or an address. Undefined too if the name does not resolve. */
export async function routeTowards({ files, network }: Host, name: string): Promise<Route | undefined> {
  const found = familyOf(name) ? [name] : await network.lookup(name, LOOKUP_TIMEOUT_MS).catch(caught(ConnectionError));
  return found instanceof ConnectionError ? undefined : routeTo(await readRoutes(files), found[0] ?? '');
}

/** The address that kubeadm and the kubelet would pick: the first global one on a default route's interface. */
export async function defaultAddress(host: Host, preferred: Family = 4): Promise<string | undefined> {
  const global = host.network.addresses().filter(({ address }) => scopeOf(address) === 'global');
  const routes = (await readRoutes(host.files))
    .filter(({ isDefault, family, gateway }) => isDefault && (family === 4 || gateway))
    .toSorted((one, other) => Number(other.family === preferred) - Number(one.family === preferred));
  const candidates = routes.flatMap((route) =>
    [route.interface, 'lo'].flatMap((name) =>
      global.filter((address) => address.interface === name && address.family === route.family),
    ),
  );
  return candidates[0]?.address;
}
