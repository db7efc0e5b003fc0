import { once } from 'node:events';
import { Agent, request, type ClientRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { joinHostPort } from '../../model/addresses.ts';
import { proxyFor, targetOf } from '../../model/proxy.ts';
import {
  ConnectionError,
  type HttpOptions,
  type HttpRequest,
  type HttpResponse,
  type OpenResponse,
} from '../network.ts';
import {
  asConnectionError,
  openProxy,
  openTcp,
  proxyHeaders,
  secure,
  timedOut,
  tooLarge,
  type Limits,
} from './sockets.ts';
import { startTimeout, type Timeout } from './timeout.ts';

const DEFAULT_TIMEOUT_MS = 10_000;
const DEFAULT_MAX_BYTES = 8 << 20;

/** Keeps the connections to one server, under one identity, for reuse. */
function createPool(open: () => Promise<Socket>): Agent {
  const createConnection = (_options: unknown, done: (error: unknown, socket?: Socket) => void): void =>
    void open().then((socket) => done(null, socket), done);
  return Object.assign(new Agent({ keepAlive: true }), { createConnection });
}

function headOf(response: IncomingMessage | undefined): Omit<HttpResponse, 'body'> {
  const headers = Object.entries(response?.headersDistinct ?? {}).map(
    ([name, values]) => [name, values?.join(', ')] as const,
  );
  return { status: response?.statusCode ?? 0, headers: Object.fromEntries(headers) };
}

function proxyOf({ direct, url }: HttpOptions): URL | undefined {
  return direct ? undefined : proxyFor(process.env, url);
}

export class HttpClient {
  readonly #pools = new Map<string, Agent>();
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  async request(wanted: HttpRequest): Promise<HttpResponse> {
    const chunks: Buffer[] = [];
    let head: IncomingMessage | undefined;
    for await (const chunk of this.#exchange(wanted, (response) => (head = response))) chunks.push(chunk);
    return { ...headOf(head), body: Buffer.concat(chunks).toString() };
  }

  async open(wanted: HttpOptions): Promise<OpenResponse> {
    let head: IncomingMessage | undefined;
    const chunks = this.#exchange(wanted, (response) => (head = response), { isStream: true });
    const first = await chunks.next();
    async function* body(): AsyncGenerator<Buffer> {
      if (!first.done) yield first.value;
      yield* chunks;
    }
    return {
      ...headOf(head),
      body: body(),
      close: async () => {
        await chunks.return(undefined);
      },
    };
  }

  stream(wanted: HttpRequest): AsyncIterable<Buffer> {
    const onHead = ({ statusCode, statusMessage }: IncomingMessage): void => {
      const facts = { stage: 'response', code: `HTTP_${statusCode}`, target: new URL(wanted.url).host } as const;
      if (statusCode !== 200) throw new ConnectionError(`the server returned ${statusCode} ${statusMessage}`, facts);
    };
    return this.#exchange(wanted, onHead, { isStream: true });
  }

  async *#exchange(
    wanted: HttpRequest,
    onHead: (response: IncomingMessage) => void,
    { isStream = false } = {},
  ): AsyncGenerator<Buffer> {
    const { maxBytes = isStream ? Infinity : DEFAULT_MAX_BYTES } = wanted;
    const url = new URL(wanted.url);
    const { host, port } = targetOf(url);
    const outgoing = this.#send(wanted, url);
    let isTimeout = false;
    let timeout: Timeout | undefined;
    const onTimeout = (): void => {
      isTimeout = true;
      outgoing.destroy(timedOut());
    };
    // Until there is a socket, each step of opening it has its own timeout, so the error can name the step.
    outgoing.once('socket', () => (timeout = startTimeout(wanted.timeoutMs ?? DEFAULT_TIMEOUT_MS, onTimeout)));
    try {
      const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
      onHead(response);
      // The limit is the file's, and may be smaller than the text of a redirect or a refusal.
      const limit = isStream && (response.statusCode ?? 0) >= 300 ? DEFAULT_MAX_BYTES : maxBytes;
      let size = 0;
      for await (const chunk of response as AsyncIterable<Buffer>) {
        size += chunk.length;
        if (size > limit) throw tooLarge(limit);
        yield chunk;
        if (isStream) timeout?.restart();
      }
    } catch (error) {
      outgoing.destroy();
      this.#signal.throwIfAborted();
      throw asConnectionError(isTimeout ? timedOut() : error, { stage: 'response', target: joinHostPort(host, port) });
    } finally {
      timeout?.cancel();
    }
  }

  #send(wanted: HttpRequest, url: URL): ClientRequest {
    const key = JSON.stringify([url.origin, wanted.tls, wanted.direct, wanted.timeoutMs]);
    const agent = this.#pools.get(key) ?? createPool(() => this.#open(wanted, url));
    this.#pools.set(key, agent);
    // Proxies allow tunnels only to port 443, so plain HTTP goes to the proxy itself, with the whole URL.
    const proxy = url.protocol === 'http:' ? proxyOf(wanted) : undefined;
    const headers = { host: url.host, 'user-agent': 'nodeboot', ...(proxy && proxyHeaders(proxy)), ...wanted.headers };
    const path = (proxy ? url.origin : '') + url.pathname + url.search;
    const options = { agent, method: wanted.method, path, headers, signal: this.#signal };
    return request(options)
      .on('error', () => {})
      .end(wanted.body);
  }

  async #open(wanted: HttpRequest, url: URL): Promise<Socket> {
    const limits: Limits = { timeoutMs: wanted.timeoutMs ?? DEFAULT_TIMEOUT_MS, signal: this.#signal };
    const proxy = proxyOf(wanted);
    const tunnel = url.protocol === 'https:';
    const socket = await (proxy ? openProxy(proxy, targetOf(url), limits, { tunnel }) : openTcp(targetOf(url), limits));
    if (url.protocol !== 'https:') return socket;
    return secure(socket, targetOf(url), wanted.tls ?? {}, limits, proxy && `${proxy.protocol}//${proxy.host}`);
  }
}
