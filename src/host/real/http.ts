import { once } from 'node:events';
import { Agent, request, type ClientRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { joinHostPort } from '../../model/addresses.ts';
import { proxyFor, targetOf } from '../../model/proxy.ts';
import { ConnectionError, type HttpRequest, type HttpResponse } from '../network.ts';
import { asConnectionError, openTcp, openTunnel, secure, timedOut, tooLarge, type Limits } from './sockets.ts';

const DEFAULT_TIMEOUT_MS = 10_000;
const DEFAULT_MAX_BYTES = 8 << 20;

/** Keeps the connections to one server, under one identity, for reuse. */
class Pool extends Agent {
  readonly #open: () => Promise<Socket>;

  constructor(open: () => Promise<Socket>) {
    super({ keepAlive: true });
    this.#open = open;
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Socket) => void): undefined {
    this.#open().then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
  }
}

export class HttpClient {
  readonly #pools = new Map<string, Pool>();
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  async request(wanted: HttpRequest): Promise<HttpResponse> {
    const head: Omit<HttpResponse, 'body'> = { status: 0, headers: {} };
    const chunks: Buffer[] = [];
    const onHead = ({ statusCode = 0, headersDistinct }: IncomingMessage): void => {
      head.status = statusCode;
      for (const [name, values] of Object.entries(headersDistinct)) head.headers[name] = values?.join(', ');
    };
    const limits = { timeoutPerChunk: false, maxBytes: wanted.maxBytes ?? DEFAULT_MAX_BYTES };
    for await (const chunk of this.#exchange(wanted, onHead, limits)) chunks.push(chunk);
    return { ...head, body: Buffer.concat(chunks).toString() };
  }

  stream(wanted: HttpRequest): AsyncIterable<Buffer> {
    const onHead = ({ statusCode, statusMessage }: IncomingMessage): void => {
      const facts = { stage: 'response', code: `HTTP_${statusCode}`, target: new URL(wanted.url).host } as const;
      if (statusCode !== 200) throw new ConnectionError(`the server returned ${statusCode} ${statusMessage}`, facts);
    };
    return this.#exchange(wanted, onHead, { timeoutPerChunk: true, maxBytes: wanted.maxBytes ?? Infinity });
  }

  async *#exchange(
    wanted: HttpRequest,
    onHead: (response: IncomingMessage) => void,
    { timeoutPerChunk, maxBytes }: { timeoutPerChunk: boolean; maxBytes: number },
  ): AsyncGenerator<Buffer> {
    const url = new URL(wanted.url);
    const { host, port } = targetOf(url);
    const outgoing = this.#send(wanted, url);
    let isTimeout = false;
    let timer: NodeJS.Timeout | undefined;
    const onTimeout = (): void => {
      isTimeout = true;
      outgoing.destroy(timedOut());
    };
    // Until there is a socket, each step of opening it has its own timeout, so the error can name the step.
    outgoing.once('socket', () => (timer = setTimeout(onTimeout, wanted.timeoutMs ?? DEFAULT_TIMEOUT_MS)));
    try {
      const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
      onHead(response);
      let size = 0;
      for await (const chunk of response as AsyncIterable<Buffer>) {
        size += chunk.length;
        if (size > maxBytes) throw tooLarge(maxBytes);
        yield chunk;
        if (timeoutPerChunk) timer?.refresh();
      }
    } catch (error) {
      outgoing.destroy();
      this.#signal.throwIfAborted();
      throw asConnectionError(isTimeout ? timedOut() : error, { stage: 'response', target: joinHostPort(host, port) });
    } finally {
      clearTimeout(timer);
    }
  }

  #send(wanted: HttpRequest, url: URL): ClientRequest {
    const key = JSON.stringify([url.origin, wanted.tls, wanted.direct, wanted.timeoutMs]);
    const agent = this.#pools.get(key) ?? new Pool(() => this.#open(wanted, url));
    this.#pools.set(key, agent);
    const headers = { host: url.host, 'user-agent': 'nodeboot', ...wanted.headers };
    const options = { agent, method: wanted.method, path: url.pathname + url.search, headers, signal: this.#signal };
    return request(options)
      .on('error', () => {})
      .end(wanted.body);
  }

  async #open(wanted: HttpRequest, url: URL): Promise<Socket> {
    const limits: Limits = { timeoutMs: wanted.timeoutMs ?? DEFAULT_TIMEOUT_MS, signal: this.#signal };
    const proxy = wanted.direct ? undefined : proxyFor(process.env, wanted.url);
    const socket = await (proxy ? openTunnel(proxy, targetOf(url), limits) : openTcp(targetOf(url), limits));
    if (url.protocol !== 'https:') return socket;
    return secure(socket, targetOf(url), wanted.tls ?? {}, limits, proxy && `${proxy.protocol}//${proxy.host}`);
  }
}
