import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

export type Family = 4 | 6;

export interface Cidr {
  text: string;
  family: Family;
  prefix: number;
  first: bigint;
  last: bigint;
}

/** Undefined for anything but a plain address; ipaddr.js alone would take `010.0.0.1` and `10.1`. */
export function familyOf(address: string): Family | undefined {
  const family = address.includes('%') ? 0 : isIP(address);
  return family === 4 || family === 6 ? family : undefined;
}

export function addressBytes(address: string): number[] {
  return ipaddr.parse(address).toByteArray();
}

/** The form that Go prints, so that addresses can be compared as text. */
export function canonicalAddress(address: string): string {
  return ipaddr.process(address).toString();
}

type Scope = 'unspecified' | 'loopback' | 'link-local' | 'multicast' | 'global';

/** Private ranges count as global, as they do for Kubernetes. */
export function scopeOf(address: string): Scope {
  const parsed = ipaddr.process(address);
  if (parsed.toByteArray().every((byte) => byte === 0)) return 'unspecified';
  const range = parsed.range();
  if (range === 'loopback') return 'loopback';
  if (range === 'linkLocal') return 'link-local';
  return range === 'multicast' || range === 'broadcast' ? 'multicast' : 'global';
}

function toNumber(address: string): bigint {
  return addressBytes(address).reduce((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
}

export function bitsOf(family: Family): number {
  return family === 4 ? 32 : 128;
}

export function parseCidr(text: string): Cidr | undefined {
  const [, address = '', length] = /^(.+)\/(\d{1,3})$/.exec(text) ?? [];
  const family = familyOf(address);
  const prefix = Number(length);
  if (!family || prefix > bitsOf(family)) return undefined;
  const hostMask = (1n << BigInt(bitsOf(family) - prefix)) - 1n;
  const first = toNumber(address) & ~hostMask;
  return { text, family, prefix, first, last: first | hostMask };
}

/** The one or two ranges of a `podSubnet` or `serviceSubnet`. */
export function splitSubnets(subnets: string | undefined): string[] {
  return subnets ? subnets.split(',').map((subnet) => subnet.trim()) : [];
}

/** Leaves out what is not a CIDR. */
export function parseSubnets(subnets: string | undefined): Cidr[] {
  return splitSubnets(subnets).flatMap((subnet) => parseCidr(subnet) ?? []);
}

export function cidrContains(cidr: Cidr, address: string): boolean {
  return familyOf(address) === cidr.family && toNumber(address) >= cidr.first && toNumber(address) <= cidr.last;
}

export function cidrsOverlap(one: Cidr, other: Cidr): boolean {
  return one.family === other.family && one.first <= other.last && other.first <= one.last;
}

/** The range of an interface's address: 192.0.2.0/24 for 192.0.2.10/24. */
export function networkOf(cidr: string): string {
  return `${addressAt(cidr, 0)}/${parseCidr(cidr)?.prefix}`;
}

/** The address at an index in the first of these validated subnets: 1 is the API server's Service, 10 is DNS. */
export function addressAt(subnets: string, index: number): string {
  const [cidr] = parseSubnets(subnets);
  if (!cidr) throw new Error(`"${subnets}" is not a subnet`);
  const hex = (cidr.first + BigInt(index)).toString(16).padStart(bitsOf(cidr.family) / 4, '0');
  return ipaddr.fromByteArray([...Buffer.from(hex, 'hex')]).toString();
}

export function joinHostPort(host: string, port: number): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Takes `name`, `name:1`, `::1` and `[::1]:1`. It does not validate the parts. */
export function splitHostPort(endpoint: string): { host: string; port?: number } {
  if (familyOf(endpoint)) return { host: endpoint };
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*))(?::(\d+))?$/.exec(endpoint) ?? [];
  return { host: bracketed ?? plain ?? endpoint, port: port === undefined ? undefined : Number(port) };
}

/** Not the settings' own type: the types that adapters import lead here, and must need no other package. */
interface ApiAddresses {
  localAPIEndpoint: { advertiseAddress: string; bindPort: number };
  cluster: { controlPlaneEndpoint?: string };
}

export function localApiUrl({ localAPIEndpoint }: ApiAddresses): string {
  return `https://${joinHostPort(localAPIEndpoint.advertiseAddress, localAPIEndpoint.bindPort)}`;
}

/** Where the rest of the cluster reaches the API: the `controlPlaneEndpoint` if there is one. */
export function clusterApiUrl(settings: ApiAddresses): string {
  if (!settings.cluster.controlPlaneEndpoint) return localApiUrl(settings);
  const { host, port = settings.localAPIEndpoint.bindPort } = splitHostPort(settings.cluster.controlPlaneEndpoint);
  return `https://${joinHostPort(host, port)}`;
}
