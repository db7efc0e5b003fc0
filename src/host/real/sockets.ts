import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect, isIP, type NetConnectOpts, type Socket } from 'node:net';
import * as tls from 'node:tls';
import { joinHostPort } from '../../model/addresses.ts';
import { codeOf, messageOf } from '../../model/failure.ts';
import { basicCredentials, targetOf } from '../../model/proxy.ts';
import { remember } from '../../model/remember.ts';
import { ConnectionError, type TlsOptions } from '../network.ts';
import { lookup } from './dns.ts';
import { startTimeout } from './timeout.ts';

interface Address {
  host: string;
  port: number;
}

export interface Limits {
  timeoutMs: number;
  signal: AbortSignal;
}

type Place = Pick<ConnectionError, 'stage' | 'target' | 'proxy'>;

/** Long enough for two retransmissions, and short enough to report an unreachable peer within seconds. */
const CONNECT_TIMEOUT_MS = 3500;

export function timedOut(): Error {
  return Object.assign(new Error('i/o timeout'), { code: 'ETIMEDOUT' });
}

export function tooLarge(maxBytes: number): Error {
  return Object.assign(new Error(`the response is larger than ${maxBytes / 2 ** 20} MiB`), { code: 'EMSGSIZE' });
}

export function asConnectionError(error: unknown, place: Place): ConnectionError {
  if (error instanceof ConnectionError) return error;
  return new ConnectionError(messageOf(error), { ...place, code: codeOf(error) ?? 'EUNKNOWN' });
}

/** Waits for one step of setting up a socket, and destroys the socket if the step fails. */
async function step<T>(socket: Socket, pending: Promise<T>, place: Place, { timeoutMs, signal }: Limits): Promise<T> {
  const abort = (): void => void socket.destroy(new Error('stopped'));
  const timeout = startTimeout(timeoutMs, () => socket.destroy(timedOut()));
  signal.addEventListener('abort', abort);
  // Between two steps nobody else listens, and an unhandled error would end the process.
  socket.on('error', () => {});
  try {
    return await pending;
  } catch (error) {
    socket.destroy();
    signal.throwIfAborted();
    throw asConnectionError(error, place);
  } finally {
    timeout.cancel();
    signal.removeEventListener('abort', abort);
  }
}

export async function dial(options: NetConnectOpts, target: string, limits: Limits): Promise<Socket> {
  limits.signal.throwIfAborted();
  const socket = connect(options).setNoDelay();
  await step(socket, once(socket, 'connect'), { stage: 'connect', target }, limits);
  return socket;
}

export async function openTcp({ host, port }: Address, limits: Limits): Promise<Socket> {
  const timeoutMs = Math.min(limits.timeoutMs, CONNECT_TIMEOUT_MS);
  const errors: unknown[] = [];
  for (const address of await lookup(host, timeoutMs, limits.signal)) {
    try {
      return await dial({ host: address, port }, joinHostPort(host, port), { ...limits, timeoutMs });
    } catch (error) {
      errors.push(error);
    }
  }
  throw errors[0];
}

const contextOf = remember((options) => {
  const { ca, cert, key, insecure } = JSON.parse(options) as TlsOptions;
  // A kubeconfig may trust an intermediate CA without its root, which Go accepts.
  // Without a CA, that option would make Node.js 20 forget NODE_EXTRA_CA_CERTS. An empty list saves loading any.
  const trust = insecure ? { ca: [] } : { ca, allowPartialTrustChain: ca !== undefined };
  return tls.createSecureContext({ cert, key, ...trust });
});

export async function secure(
  socket: Socket,
  { host, port }: Address,
  options: TlsOptions,
  limits: Limits,
  proxy?: string,
): Promise<tls.TLSSocket> {
  const name = options.servername ?? host;
  const { ca, cert, key, insecure } = options;
  const servername = isIP(name) ? undefined : name;
  const secureContext = contextOf(JSON.stringify({ ca, cert, key, insecure }));
  const secured = tls.connect({
    socket,
    host: name,
    servername,
    secureContext,
    ...(insecure && { rejectUnauthorized: false }),
  });
  const place: Place = { stage: 'tls', target: joinHostPort(host, port), proxy };
  await step(secured, once(secured, 'secureConnect'), place, limits);
  return secured;
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  return proxy.username ? { 'proxy-authorization': basicCredentials(proxy) } : {};
}

/** A connection to the proxy, or with `tunnel` through it to the address. */
export async function openProxy(proxy: URL, address: Address, limits: Limits, { tunnel = true } = {}): Promise<Socket> {
  const target = joinHostPort(address.host, address.port);
  const place: Place = { stage: 'proxy', target, proxy: `${proxy.protocol}//${proxy.host}` };
  const headers = { host: target, ...proxyHeaders(proxy) };
  if (proxy.protocol !== 'http:' && proxy.protocol !== 'https:') {
    const message = `a ${proxy.protocol}// proxy is not supported`;
    throw new ConnectionError(message, { ...place, code: 'EPROTONOSUPPORT' });
  }
  try {
    const plain = await openTcp(targetOf(proxy), limits);
    const socket = proxy.protocol === 'https:' ? await secure(plain, targetOf(proxy), {}, limits) : plain;
    if (!tunnel) return socket;
    const asking = request({ method: 'CONNECT', path: target, headers, createConnection: () => socket }).end();
    const [answer] = (await step(socket, once(asking, 'connect'), place, limits)) as [IncomingMessage];
    if (answer.statusCode === 200) return socket;
    socket.destroy();
    const message = `the proxy returned ${answer.statusCode} ${answer.statusMessage}`;
    throw Object.assign(new Error(message), { code: `HTTP_${answer.statusCode}` });
  } catch (error) {
    limits.signal.throwIfAborted();
    throw new ConnectionError(messageOf(error), { ...place, code: codeOf(error) ?? 'EUNKNOWN' });
  }
}
