// Go's rules for the proxy variables, which every Kubernetes program and containerd follow.
import { unescape } from 'node:querystring';
import { canonicalAddress, cidrContains, familyOf, parseCidr, scopeOf, splitHostPort, type Cidr } from './addresses.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Upper case takes precedence over lower case, and empty means unset. */
export function proxyVariable(environment: Environment, name: 'HTTP' | 'HTTPS' | 'NO'): string | undefined {
  return environment[`${name}_PROXY`] || environment[`${name.toLowerCase()}_proxy`] || undefined;
}

/** The variables that Go reads, sorted by name. */
export function proxyVariables(environment: Environment): Record<string, string> {
  const set = Object.entries(environment).flatMap(([name, value]): [string, string][] =>
    value && /^((https?|no)_proxy|(HTTPS?|NO)_PROXY)$/.test(name) ? [[name, value]] : [],
  );
  return Object.fromEntries(set.toSorted(([one], [other]) => (one < other ? -1 : 1)));
}

/** The variables without credentials, which are safe in a pod spec that others can read. */
export function publicProxyVariables(environment: Environment): Record<string, string> {
  const entries = Object.entries(proxyVariables(environment));
  return Object.fromEntries(entries.filter(([, value]) => !value.includes('@')));
}

export function noProxyEntries(environment: Environment): string[] {
  const entries = proxyVariable(environment, 'NO')?.split(',') ?? [];
  return entries.map((entry) => entry.trim().toLowerCase()).filter((entry) => entry !== '');
}

function matches(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const range = parseCidr(entry);
  if (range) return cidrContains(range, host);
  const pattern = splitHostPort(entry);
  // Go strips brackets only before a port, and otherwise takes the entry for a name.
  if (entry.startsWith('[') && pattern.port === undefined) return false;
  if (pattern.port !== undefined && pattern.port !== port) return false;
  if (familyOf(pattern.host)) return !!familyOf(host) && canonicalAddress(host) === canonicalAddress(pattern.host);
  if (familyOf(host)) return false;
  const domain = pattern.host.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

export function bypassesProxy(environment: Environment, host: string, port: number): boolean {
  if (host === 'localhost' || (familyOf(host) && scopeOf(host) === 'loopback')) return true;
  return noProxyEntries(environment).some((entry) => matches(entry, host.toLowerCase(), port));
}

/** Whether one entry covers the whole range. */
export function rangeBypassesProxy(environment: Environment, { family, first, last }: Cidr): boolean {
  return noProxyEntries(environment).some((entry) => {
    const range = parseCidr(entry);
    return entry === '*' || (range?.family === family && range.first <= first && last <= range.last);
  });
}

export function targetOf(url: URL): { host: string; port: number } {
  return { host: splitHostPort(url.hostname).host, port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)) };
}

/** The proxy through which a request for this URL goes, if any. An invalid URL is ignored, as in Go. */
export function proxyFor(environment: Environment, url: string): URL | undefined {
  const parsed = new URL(url);
  const proxy = proxyVariable(environment, parsed.protocol === 'https:' ? 'HTTPS' : 'HTTP');
  const { host, port } = targetOf(parsed);
  if (!proxy || bypassesProxy(environment, host, port)) return undefined;
  const withScheme = proxy.includes('://') ? proxy : `http://${proxy}`;
  return URL.canParse(withScheme) ? new URL(withScheme) : undefined;
}

/** The user and password of a URL, as the value of an Authorization header. */
export function basicCredentials({ username, password }: URL): string {
  return `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`;
}
