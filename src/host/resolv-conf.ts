import { familyOf, scopeOf } from '../model/addresses.ts';
import type { Files } from './files.ts';

export const RESOLV_CONF = '/etc/resolv.conf';
const RESOLVED_UPSTREAMS = '/run/systemd/resolve/resolv.conf';
/** Those of systemd-resolved, NetworkManager, and dnsmasq under Debian's resolvconf. */
const UPSTREAM_FILES = [RESOLVED_UPSTREAMS, '/run/NetworkManager/no-stub-resolv.conf', '/run/dnsmasq/resolv.conf'];
const RESOLVED_STUB = /^\s*nameserver\s+127\.0\.0\.5[34]\b/m;

/**
 * The kubelet's `resolvConf` on this host, or undefined if the default works. A value inherited from the
 * cluster may be a path that only its first node has, and a loopback stub is of no use inside a pod.
 * `detected` is what `upstreamResolvConf` gave when the node was set up.
 */
export async function hostResolvConf(
  files: Files,
  { value, isChosen, detected }: { value: unknown; isChosen: boolean; detected?: string },
): Promise<string | undefined> {
  if (typeof value === 'string' && (isChosen || value === '' || (await files.exists(value)))) return value;
  if (detected !== undefined && (await files.exists(detected))) return detected;
  const usesStub = RESOLVED_STUB.test((await files.tryRead(RESOLV_CONF)) ?? '');
  return usesStub && (await files.exists(RESOLVED_UPSTREAMS)) ? RESOLVED_UPSTREAMS : undefined;
}

export function nameservers(resolvConf: string): string[] {
  return [...resolvConf.matchAll(/^\s*nameserver\s+(\S+)/gm)].map(([, server = '']) => server).filter(familyOf);
}

/** Why CoreDNS cannot run on this file, if it cannot. */
export function resolvConfFault(text: string): 'loop' | 'empty' | undefined {
  if (nameservers(text).some((server) => scopeOf(server) === 'loopback')) return 'loop';
  return /^\s*nameserver\s+\S/m.test(text) ? undefined : 'empty';
}

/** Where the host's own file is of no use to pods, the one in which its local resolver lists the upstream servers. */
export async function upstreamResolvConf(files: Files): Promise<string | undefined> {
  if (!resolvConfFault((await files.tryRead(RESOLV_CONF)) ?? '')) return undefined;
  const texts = await Promise.all(UPSTREAM_FILES.map((path) => files.tryRead(path)));
  return UPSTREAM_FILES.find((_path, index) => !resolvConfFault(texts[index] ?? ''));
}
