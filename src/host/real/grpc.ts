import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2';
import { unescape } from 'node:querystring';
import type { GrpcCall, GrpcReply } from '../network.ts';
import { asConnectionError, dial, timedOut, tooLarge } from './sockets.ts';
import { startTimeout, type Timeout } from './timeout.ts';

/** A flag for compression, then the length. */
const FRAME_HEAD_BYTES = 5;
/** The kubelet's own limit, so a working runtime never sends more. */
const MAX_BYTES = 16 << 20;

function frame(message: Uint8Array): Buffer {
  const head = Buffer.alloc(FRAME_HEAD_BYTES);
  head.writeUInt32BE(message.length, 1);
  return Buffer.concat([head, message]);
}

/** Unary gRPC calls over Unix sockets, which is all that CRI needs. */
export class GrpcClient {
  readonly #sessions = new Map<string, Promise<ClientHttp2Session>>();
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  async call({ socket, method, message, timeoutMs }: GrpcCall): Promise<GrpcReply> {
    const session = await this.#session(socket, timeoutMs);
    let timeout: Timeout | undefined;
    try {
      const headers = { ':method': 'POST', ':path': method, 'content-type': 'application/grpc', te: 'trailers' };
      const stream = session.request(headers, { signal: this.#signal });
      // A stream that has answered can still be aborted with the run, when nobody reads it any more.
      stream.on('error', () => {});
      timeout = startTimeout(timeoutMs, () => stream.destroy(timedOut()));
      // A call that fails at once has its status among the headers.
      const fields: IncomingHttpHeaders = {};
      for (const event of ['response', 'trailers']) stream.on(event, (more: object) => Object.assign(fields, more));
      stream.end(frame(message));
      const chunks: Buffer[] = [];
      let size = -FRAME_HEAD_BYTES;
      for await (const chunk of stream as AsyncIterable<Buffer>) {
        size += chunk.length;
        if (size > MAX_BYTES) throw tooLarge(MAX_BYTES);
        chunks.push(chunk);
      }
      if (fields['grpc-status'] === undefined) {
        throw Object.assign(new Error('the connection closed before the response'), { code: 'ECONNRESET' });
      }
      return {
        code: Number(fields['grpc-status']),
        details: unescape(String(fields['grpc-message'] ?? '')),
        message: Buffer.concat(chunks).subarray(FRAME_HEAD_BYTES),
      };
    } catch (error) {
      this.#signal.throwIfAborted();
      throw asConnectionError(error, { stage: 'response', target: socket });
    } finally {
      timeout?.cancel();
    }
  }

  #session(path: string, timeoutMs: number): Promise<ClientHttp2Session> {
    const known = this.#sessions.get(path);
    if (known) return known;
    const forget = (): void => {
      if (this.#sessions.get(path) === opening) this.#sessions.delete(path);
    };
    const opening = dial({ path }, path, { timeoutMs, signal: this.#signal }).then((socket) => {
      const session = connect('http://localhost', { createConnection: () => socket });
      for (const event of ['error', 'close', 'goaway']) session.on(event, forget);
      session.unref();
      return session;
    });
    opening.catch(forget);
    this.#sessions.set(path, opening);
    return opening;
  }
}
