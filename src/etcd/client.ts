import type { Host } from '../host/host.ts';
import {
  ConnectionError,
  type HttpOptions,
  type HttpRead,
  type HttpRequest,
  type TlsOptions,
} from '../host/network.ts';
import { dig, digList, digString, tryParseJson } from '../model/json.ts';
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
  revision?: string;
  /** Such as the alarm of a full database. */
  errors: string[];
}

interface KeyValue {
  key: string;
  value: Buffer;
}

/** etcd answered with an error. */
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

/** For `catch`, where an error from etcd or its connection is expected. */
export function ignoreEtcdError(error: unknown): undefined {
  if (!isEtcdError(error)) throw error;
}

const RANGE = '/v3/kv/range';
const PAGE_SIZE = 100;
/** A value may have 1.5 MiB, and comes in base64. */
const MAX_PAGE_BYTES = PAGE_SIZE * (2 << 20);
const READ_TIMEOUT_MS = 2000;
/** A change goes through raft, which etcd itself gives seven seconds. */
const CHANGE_TIMEOUT_MS = 10_000;
const SNAPSHOT_IDLE_TIMEOUT_MS = 60_000;

/** A client of etcd's JSON gateway. It tries each endpoint once, and leaves retries to the caller. */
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

  /** A linearizable read. With `stale`, any member's local list, which is available without a quorum. */
  async members({ stale = false } = {}): Promise<Member[]> {
    return parseMembers(await this.#read('/v3/cluster/member/list', { linearizable: !stale }));
  }

  /** Returns all members, including the new one. A preview builds its answer from `present`. */
  async addLearner(peerUrl: string, present: Member[]): Promise<Member[]> {
    const learner = { peerURLs: [peerUrl], isLearner: true };
    const members = [...present.map(({ id, name, peerUrls }) => ({ ID: id, name, peerURLs: peerUrls })), learner];
    const summary = `add ${peerUrl} as a learner`;
    return parseMembers(await this.#change('/v3/cluster/member/add', learner, summary, { members }));
  }

  async promote(member: Member): Promise<void> {
    const summary = `promote ${labelOf(member)} to a voting member`;
    await this.#change('/v3/cluster/member/promote', { ID: member.id }, summary);
  }

  async remove(member: Member): Promise<void> {
    await this.#change('/v3/cluster/member/remove', { ID: member.id }, `remove the member ${labelOf(member)}`);
  }

  async update(member: Member, peerUrls: string[]): Promise<void> {
    const summary = `move ${labelOf(member)} to ${peerUrls.join(',')}`;
    await this.#change('/v3/cluster/member/update', { ID: member.id, peerURLs: peerUrls }, summary);
  }

  /** Only the leader accepts this request. */
  async moveLeader(member: Member): Promise<void> {
    const summary = `make ${labelOf(member)} the leader`;
    await this.#change('/v3/maintenance/transfer-leadership', { targetID: member.id }, summary);
  }

  /** A learner answers this too, as does a member without a quorum. */
  async status(): Promise<MemberStatus> {
    const reply = await this.#read('/v3/maintenance/status', {});
    return {
      id: digString(reply, 'header', 'member_id') ?? '',
      version: digString(reply, 'version') ?? '',
      leader: digString(reply, 'leader'),
      revision: digString(reply, 'header', 'revision'),
      errors: digList(reply, 'errors').map(String),
    };
  }

  /** Resolves if an endpoint can serve a read through the quorum and has no alarm. */
  async health(): Promise<void> {
    await this.#read('/health');
  }

  async version(): Promise<string> {
    return digString(await this.#read('/version'), 'etcdserver') ?? '';
  }

  /** A serializable read, which works without a quorum. */
  async value(key: string): Promise<Buffer | undefined> {
    return keyValuesOf(await this.#read(RANGE, { key: base64(key), serializable: true }))[0]?.value;
  }

  /** The first `limit` entries with this prefix. */
  async valuesBelow(prefix: string, limit: number): Promise<KeyValue[]> {
    return keyValuesOf(await this.#read(RANGE, { key: base64(prefix), range_end: rangeEnd(prefix), limit }));
  }

  /** Every entry with this prefix, read a page at a time from the first endpoint. */
  async *entries(prefix: string): AsyncGenerator<KeyValue> {
    const [endpoint = ''] = this.endpoints;
    for (let from: string | undefined = prefix; from !== undefined;) {
      const body = { key: base64(from), range_end: rangeEnd(prefix), limit: PAGE_SIZE };
      const request = this.#readRequest(endpoint, RANGE, body, CHANGE_TIMEOUT_MS);
      const reply = await this.#send(endpoint, { ...request, maxBytes: MAX_PAGE_BYTES });
      const page = keyValuesOf(reply);
      yield* page;
      from = dig(reply, 'more') === true ? `${page.at(-1)?.key}\0` : undefined;
    }
  }

  /** The file that `etcdctl snapshot save` writes, from the first endpoint. It throws if the checksum is wrong. */
  snapshot(): AsyncGenerator<Buffer> {
    const [endpoint = ''] = this.endpoints;
    const request = this.#readRequest(endpoint, '/v3/maintenance/snapshot', {}, SNAPSHOT_IDLE_TIMEOUT_MS);
    return decodeSnapshot(this.#host.network.stream(request), endpoint);
  }

  /** All endpoints are asked at once, so that an unresponsive one causes no delay. */
  #read(path: string, body?: object): Promise<unknown> {
    const replies = this.endpoints.map((endpoint) =>
      this.#send(endpoint, this.#readRequest(endpoint, path, body, READ_TIMEOUT_MS)),
    );
    return Promise.any(replies).catch(({ errors }: { errors: unknown[] }) => {
      throw errors.find((each) => !(each instanceof ConnectionError)) ?? errors[0] ?? noEndpoint();
    });
  }

  async #change(path: string, body: object, summary: string, answer: object = {}): Promise<unknown> {
    const effect = { summary: `etcd: ${summary}`, answer: JSON.stringify(answer) };
    let unreachable: ConnectionError | undefined;
    for (const endpoint of this.endpoints) {
      const request = this.#request(endpoint, path, body, CHANGE_TIMEOUT_MS);
      try {
        return await this.#send(endpoint, { ...request, method: 'POST', effect });
      } catch (error) {
        // A request that was sent may have taken effect, so only an unsent one is retried on the next endpoint.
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

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

/** The first key that sorts after all those with this prefix. */
function rangeEnd(prefix: string): string {
  return base64(prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1));
}

function keyValuesOf(reply: unknown): KeyValue[] {
  const bytes = (entry: unknown, field: string): Buffer => Buffer.from(digString(entry, field) ?? '', 'base64');
  return digList(reply, 'kvs').map((entry) => ({ key: bytes(entry, 'key').toString(), value: bytes(entry, 'value') }));
}

function noEndpoint(): EtcdError {
  return new EtcdError('etcd', 'no endpoint is known');
}
