import type { Files } from './files.ts';

export const RESOLV_CONF = '/etc/resolv.conf';
const RESOLVED_UPSTREAMS = '/run/systemd/resolve/resolv.conf';
const RESOLVED_STUB = /^\s*nameserver\s+127\.0\.0\.5[34]\b/m;

/**
 * The kubelet's `resolvConf` on this host, or undefined if the default works. A value inherited from the
 * cluster may be a path that only its first node has, and a loopback stub is of no use inside a pod.
 */
export async function hostResolvConf(
  files: Files,
  { value, isChosen }: { value: unknown; isChosen: boolean },
): Promise<string | undefined> {
  if (typeof value === 'string' && (isChosen || value === '' || (await files.exists(value)))) return value;
  const usesStub = RESOLVED_STUB.test((await files.tryRead(RESOLV_CONF)) ?? '');
  return usesStub && (await files.exists(RESOLVED_UPSTREAMS)) ? RESOLVED_UPSTREAMS : undefined;
}
