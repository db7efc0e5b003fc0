import type { Files } from '../../host/files.ts';

/** The kernel's RTF_ADDRCONF. */
const FROM_ADVERTISEMENT = 0x40000;

/**
 * The `accept_ra` sysctls of the interfaces on which the kernel has learnt a route from a router. Turning forwarding on
 * drops those routes immediately and permanently, unless each is 2. Undefined where that cannot be read.
 */
export async function acceptRaKeys(files: Files): Promise<string[] | undefined> {
  const routes = await files.read('/proc/net/ipv6_route').catch(() => null);
  if (routes === null) return undefined;
  const interfaces = (routes ?? '').split('\n').flatMap((line) => {
    const [flags = '', name] = line.trim().split(/\s+/).slice(8);
    return name && parseInt(flags, 16) & FROM_ADVERTISEMENT ? name : [];
  });
  // With slashes, a VLAN's name keeps its dot, and the files that persist these sort before that of forwarding.
  const keys = [...new Set(interfaces)].map((name) => `net/ipv6/conf/${name}/accept_ra`);
  const values = await Promise.all(keys.map((key) => files.tryRead(`/proc/sys/${key}`)));
  // At 0, a network manager handles the advertisements instead of the kernel, so leave it.
  return values.includes(undefined) ? undefined : keys.filter((_key, index) => values[index]?.trim() !== '0');
}
