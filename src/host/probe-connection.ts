// A timeout does not say who dropped the packets, so this asks again in ways that tell the causes apart.
import { familyOf, scopeOf, splitHostPort } from '../model/addresses.ts';
import { caught } from '../model/failure.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { advice, command, inspect } from '../model/remedy.ts';
import { explainConnection } from './connection.ts';
import type { Host } from './host.ts';
import { ConnectionError } from './network.ts';
import { blockingRules } from './packet-filter.ts';
import { routeTowards } from './routes.ts';

const PROBE_TIMEOUT_MS = 2000;
/** Several packets. The API server's refusal quotes the path, so the response is as large as the request. */
const LARGE_PATH = `/${'x'.repeat(6000)}`;
/** IPv6's minimum, which every path carries. */
const SAFE_MTU = 1280;

async function gets(host: Host, url: string): Promise<boolean> {
  const request = { url, tls: { insecure: true }, direct: true, timeoutMs: PROBE_TIMEOUT_MS };
  const answer = await host.network.request(request).catch(caught(ConnectionError));
  return !(answer instanceof ConnectionError);
}

async function explainLargePackets(
  host: Host,
  { target, message }: ConnectionError,
  what: string,
): Promise<Finding | undefined> {
  // A Go server answers plain HTTP on its TLS port with one small packet.
  const [small, large] = await Promise.all([
    gets(host, `http://${target}/`),
    gets(host, `https://${target}${LARGE_PATH}`),
  ]);
  if (!small || large) return undefined;
  const { host: name } = splitHostPort(target);
  const device = (await routeTowards(host, name))?.interface;
  const mtu = (await host.files.tryRead(`/sys/class/net/${device}/mtu`))?.trim();
  const cause = `Cannot reach ${what} at ${target}: it answers a small request, but large packets are lost on the way. The path's MTU is lower than ${device ? `that of ${device}${mtu ? ` (${mtu})` : ''}` : "this host's"}.`;
  const lower =
    device &&
    command('To try a lower MTU until the next boot:', 'ip', 'link', 'set', 'dev', device, 'mtu', String(SAFE_MTU));
  return warningFinding('connection-mtu', cause, {
    evidence: [{ source: target, lines: [message, 'a request of one packet is answered', 'one of 6 kB is not'] }],
    remedies: [
      advice('Set the MTU that the network, VPN or tunnel carries, or let ICMP "fragmentation needed" through.'),
      ...(lower ? [lower] : []),
      inspect('tracepath', '-n', name),
    ],
  });
}

/** `explainConnection`, with what further probes of this host and of the path show. */
export async function probeConnection(host: Host, error: ConnectionError, what: string): Promise<Finding> {
  const finding = explainConnection(error, what);
  const { host: address, port } = splitHostPort(error.target);
  if (error.proxy || port === undefined) return finding;
  if (error.stage !== 'connect') {
    const mayBeMtu = error.code === 'ETIMEDOUT' && error.stage !== 'dns';
    return (mayBeMtu && (await explainLargePackets(host, error, what))) || finding;
  }
  const isRemote =
    !(familyOf(address) && scopeOf(address) === 'loopback') &&
    !host.network.addresses().some((own) => own.address === address);
  // A rule that rejects makes it look as if the other side had refused.
  const mayBeRejected = isRemote && ['ECONNREFUSED', 'EHOSTUNREACH'].includes(error.code);
  if (!mayBeRejected && !['ETIMEDOUT', 'EPERM', 'EACCES'].includes(error.code)) return finding;
  const rules = await blockingRules(host, { port, address, hook: 'output' });
  const matches = rules.some(({ lines }) => !mayBeRejected || /\breject\b/i.test(lines.join()));
  if (!matches) return finding;
  const evidence = [...finding.evidence, ...rules];
  if (!mayBeRejected)
    return { ...finding, cause: `${finding.cause} This host's firewall has a rule that matches.`, evidence };
  const cause = `Cannot reach ${what} at ${error.target}: the connection is refused, and this host's firewall has a rule that rejects it.`;
  return {
    ...finding,
    cause,
    evidence,
    remedies: [advice('Remove that rule, or allow this traffic before it.'), ...finding.remedies],
  };
}
