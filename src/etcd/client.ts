import type { Host } from '../host/host.ts';
import {
  ConnectionError,
  type HttpOptions,
  type HttpRead,
  type HttpRequest,
  type TlsOptions,
} from '../host/network.ts';
import { dig, digString, tryParseJson } from '../model/json.ts';
import { labelOf, parseMembers, type Member } from './member.ts';
import { decodeSnapshot } from './snapshot.ts';

export interface EtcdAccess {
  /** Client URLs, in the order in which they are tried. */
  endpoints: string[];
  tls: TlsOptions;
}

export interface MemberStatus {
  id: string;
  version: string;
  /** Absent while the member knows of no leader. */
  leader?: string;
  databaseBytes: number;
  revision: string;
  /** Such as the alarm of a full database. */
  errors: string[];
}

/** etcd answered, and the answer was no. */
export class EtcdError extends Error {
  readonly endpoint: string;

  constructor(endpoint: string, message: string) {
    super(message);
    this.endpoint = endpoint;
  }
}

export function isEtcdError(error: unknown): error is EtcdError | ConnectionError {
  return error instanceof EtcdError || error instanceof ConnectionError;
}

const PAGE_SIZE = 100;
/** A value may have 1.5 MiB, and comes in base64. */
const MAX_PAGE_BYTES = PAGE_SIZE * (2 << 20);
const READ_TIMEOUT_MS = 2000;
/** A change goes through raft, which etcd itself gives seven seconds. */
const CHANGE_TIMEOUT_MS = 10_000;
const SNAPSHOT_SILENCE_MS = 60_000;

/** Speaks to etcd's JSON gateway. It tries each endpoint once; waiting and retrying are the caller's. */
export class EtcdClient {
  readonly endpoints: string[];
  readonly #host: Host;
  readonly #tls: TlsOptions;

  constructor(host: Host, { endpoints, tls }: EtcdAccess) {
    this.endpoints = [...new Set(endpoints)];
    this.#host = host;
    this.#tls = tls;
  }

  /** The same credentials, for other endpoints. */
  at(...endpoints: string[]): EtcdClient {
    return new EtcdClient(this.#host, { endpoints, tls: this.#tls });
  }

  /** The list that a quorum agrees on. `stale` takes any member's own, which it gives without a quorum too. */
  async members({ stale = false } = {}): Promise<Member[]> {
    return parseMembers(await this.#read('/v3/cluster/member/list', { linearizable: !stale }));
  }

  /** Returns all members, the new one among them. `present` is for a preview to answer with. */
  async addLearner(peerUrl: string, present: Member[]): Promise<Member[]> {
    const learner = { peerURLs: [peerUrl], isLearner: true };
    const members = [...present.map(({ id, name, peerUrls }) => ({ ID: id, name, peerURLs: peerUrls })), learner];
    return parseMembers(
      await this.#change('/v3/cluster/member/add', learner, `add ${peerUrl} as a learner`, { members }),
    );
  }

  async promote(member: Member): Promise<void> {
    await this.#change('/v3/cluster/member/promote', { ID: member.id }, `give ${labelOf(member)} a vote`);
  }

  async remove(member: Member): Promise<void> {
    await this.#change('/v3/cluster/member/remove', { ID: member.id }, `remove the member ${labelOf(member)}`);
  }

  async update(member: Member, peerUrls: string[]): Promise<void> {
    const summary = `move ${labelOf(member)} to ${peerUrls.join(',')}`;
    await this.#change('/v3/cluster/member/update', { ID: member.id, peerURLs: peerUrls }, summary);
  }

  /** Only the leader takes this request. */
  async handLeadershipTo(member: Member): Promise<void> {
    const summary = `make ${labelOf(member)} the leader`;
    await this.#change('/v3/maintenance/transfer-leadership', { targetID: member.id }, summary);
  }

  /** A learner answers this too, as does a member without a quorum. */
  async status(): Promise<MemberStatus> {
    const reply = await this.#read('/v3/maintenance/status', {});
    const errors = dig(reply, 'errors');
    return {
      id: digString(reply, 'header', 'member_id') ?? '',
      version: digString(reply, 'version') ?? '',
      leader: digString(reply, 'leader'),
      databaseBytes: Number(digString(reply, 'dbSize') ?? 0),
      revision: digString(reply, 'header', 'revision') ?? '0',
      errors: Array.isArray(errors) ? errors.map(String) : [],
    };
  }

  /** Resolves if an endpoint can serve a read through the quorum and has no alarm. */
  async health(): Promise<void> {
    await this.#read('/health');
  }

  async version(): Promise<string> {
    return digString(await this.#read('/version'), 'etcdserver') ?? '';
  }

  /** As any one member has it, which it gives without a quorum too. */
  async value(key: string): Promise<Buffer | undefined> {
    const request = { key: Buffer.from(key).toString('base64'), serializable: true };
    const pairs = dig(await this.#read('/v3/kv/range', request), 'kvs');
    return Array.isArray(pairs) ? Buffer.from(digString(pairs[0], 'value') ?? '', 'base64') : undefined;
  }

  /** The first few entries below a prefix that ends in `/`. */
  async valuesBelow(prefix: string, limit: number): Promise<{ key: string; value: Buffer }[]> {
    // '0' is the character after '/'.
    const [key, end] = [prefix, `${prefix.slice(0, -1)}0`].map((text) => Buffer.from(text).toString('base64'));
    const entries = dig(await this.#read('/v3/kv/range', { key, range_end: end, limit }), 'kvs');
    const bytesOf = (entry: unknown, field: string): Buffer => Buffer.from(digString(entry, field) ?? '', 'base64');
    return (Array.isArray(entries) ? entries : []).map((entry) => ({
      key: bytesOf(entry, 'key').toString(),
      value: bytesOf(entry, 'value'),
    }));
  }

  /** Every key with this prefix and its value, a page at a time. */
  async *entries(prefix: string): AsyncGenerator<{ key: string; value: Buffer }> {
    const encoded = (text: string): string => Buffer.from(text).toString('base64');
    const range_end = encoded(prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1));
    const [endpoint = ''] = this.endpoints;
    for (let from: string | undefined = prefix; from !== undefined;) {
      const body = { key: encoded(from), range_end, limit: PAGE_SIZE };
      const request = this.#readRequest(endpoint, '/v3/kv/range', body, CHANGE_TIMEOUT_MS);
      const reply = await this.#send(endpoint, { ...request, maxBytes: MAX_PAGE_BYTES });
      const page = dig(reply, 'kvs');
      let key = '';
      for (const entry of Array.isArray(page) ? page : []) {
        key = Buffer.from(digString(entry, 'key') ?? '', 'base64').toString();
        yield { key, value: Buffer.from(digString(entry, 'value') ?? '', 'base64') };
      }
      from = dig(reply, 'more') === true ? `${key}\0` : undefined;
    }
  }

  /** The file that `etcdctl snapshot save` writes, from the first endpoint. It throws if the checksum is wrong. */
  snapshot(): AsyncGenerator<Buffer> {
    const [endpoint = ''] = this.endpoints;
    const request = this.#readRequest(endpoint, '/v3/maintenance/snapshot', {}, SNAPSHOT_SILENCE_MS);
    return decodeSnapshot(this.#host.network.stream(request), endpoint);
  }

  /** All endpoints are asked at once, so that a silent one costs nothing. */
  async #read(path: string, body?: object): Promise<unknown> {
    const replies = this.endpoints.map((endpoint) =>
      this.#send(endpoint, this.#readRequest(endpoint, path, body, READ_TIMEOUT_MS)),
    );
    try {
      return await Promise.any(replies);
    } catch (error) {
      const errors: unknown[] = error instanceof AggregateError ? error.errors : [error];
      throw errors.find((each) => !(each instanceof ConnectionError)) ?? errors[0] ?? noEndpoint();
    }
  }

  async #change(path: string, body: object, summary: string, answer: object = {}): Promise<unknown> {
    const effect = { summary: `etcd: ${summary}`, answer: JSON.stringify(answer) };
    let unreachable: ConnectionError | undefined;
    for (const endpoint of this.endpoints) {
      try {
        return await this.#send(endpoint, {
          ...this.#request(endpoint, path, body, CHANGE_TIMEOUT_MS),
          method: 'POST',
          effect,
        });
      } catch (error) {
        // A request that was sent may have taken effect, so only one that never was goes to the next endpoint.
        if (!(error instanceof ConnectionError) || error.stage === 'response') throw error;
        unreachable ??= error;
      }
    }
    throw unreachable ?? noEndpoint();
  }

  #readRequest(endpoint: string, path: string, body: object | undefined, timeoutMs: number): HttpOptions & HttpRead {
    const request = this.#request(endpoint, path, body, timeoutMs);
    return body ? { ...request, method: 'POST', readOnly: true } : { ...request, method: 'GET' };
  }

  #request(endpoint: string, path: string, body: object | undefined, timeoutMs: number): HttpOptions {
    return {
      url: endpoint.replace(/\/$/, '') + path,
      body: body && JSON.stringify(body),
      tls: this.#tls,
      timeoutMs,
      // etcd's members get no proxy variables either, so a member that only a proxy reaches is of no use.
      direct: true,
    };
  }

  async #send(endpoint: string, request: HttpRequest): Promise<unknown> {
    const { status, body } = await this.#host.network.request(request);
    const reply = tryParseJson(body);
    if (status === 200 && reply !== undefined) return reply;
    const message = digString(reply, 'message') ?? digString(reply, 'reason');
    throw new EtcdError(endpoint, message || `HTTP ${status}: ${body.trim().slice(0, 200)}`);
  }
}

function noEndpoint(): EtcdError {
  return new EtcdError('etcd', 'no address of a member is known');
}
