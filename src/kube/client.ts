import type { APIResource, APIResourceList } from 'kubernetes-types/meta/v1';
import type { Context } from '../host/context.ts';
import { ConnectionError, type HttpPurpose, type HttpRequest, type HttpResponse } from '../host/network.ts';
import { probeConnection } from '../host/probe-connection.ts';
import { poll, waitFor, type Pending, type Watch } from '../host/wait.ts';
import { failed } from '../model/failure.ts';
import { infoFinding, warningFinding, type Finding } from '../model/finding.ts';
import { digString, holds, sameMeaning, tryParseJson } from '../model/json.ts';
import { parseVersion } from '../model/version.ts';
import type { Access } from './access.ts';
import { ApiError, hasStatus, refusalOf, unlessStatus } from './api-error.ts';
import {
  collectionPath,
  describeReference,
  groupPath,
  objectPath,
  referenceTo,
  type ApiObject,
  type Collection,
  type Reference,
} from './resources.ts';

export { hasStatus, unlessStatus };

export interface ClientOptions {
  /** How long to retry transient errors. 0 is one attempt; the default is a minute. */
  timeoutMs?: number;
  /** Ignore the proxy variables, as for this node's own API server. */
  direct?: boolean;
  /** The cluster already exists, so an unreachable server is an error in a preview too, not an absent object. */
  mustAnswer?: boolean;
  /** Looks for the cause while a call is being retried. */
  watch?: Watch;
  /** Adds to the finding for a server that cannot be reached, or that rejects the credential. */
  explainAccess?: (finding: Finding) => Finding | Promise<Finding>;
}

export interface ListOptions {
  labelSelector?: string;
  fieldSelector?: string;
  /** Stop after this many. */
  limit?: number;
}

type RawOptions = Pick<HttpRequest, 'headers' | 'body' | 'timeoutMs' | 'maxBytes'> & HttpPurpose;
type CallOptions = RawOptions & {
  /** The statuses that mean that there is no such object. */
  absentOn?: number[];
};

const PAGE_SIZE = 500;
const MAX_PAGE_BYTES = 256 << 20;
/** A new token or role takes a moment to reach the server's caches. A refusal that lasts longer is final. */
const REFUSAL_RETRY_MS = 10_000;

/** Without what controllers and the server keep changing. */
function declaredPart({ metadata, ...rest }: ApiObject): object {
  return { ...rest, status: undefined, labels: metadata?.labels, annotations: metadata?.annotations };
}

export class KubeClient {
  readonly access: Access;
  readonly #context: Context;
  readonly #options: ClientOptions;

  constructor(context: Context, access: Access, options: ClientOptions = {}) {
    this.#context = context;
    this.access = access;
    this.#options = options;
  }

  /** One attempt, whose response is returned whatever its status. An unreachable server is a `ConnectionError`. */
  async raw(path: string, options: RawOptions = {}): Promise<HttpResponse> {
    const { server, token, ca, cert, key, servername, insecure, whyNoCredential } = this.access;
    if (whyNoCredential) throw failed('kubeconfig-unusable', whyNoCredential);
    return this.#context.host.network.request({
      ...options,
      url: server.replace(/\/$/, '') + path,
      headers: {
        accept: 'application/json, */*',
        ...(token && { authorization: `Bearer ${token}` }),
        ...options.headers,
      },
      tls: { ca, cert, key, servername, insecure },
      direct: this.#options.direct,
    });
  }

  get<T>(reference: Reference): Promise<T | undefined> {
    return this.#call<T>(`read ${describeReference(reference)}`, objectPath(reference), { absentOn: [404] });
  }

  /** For an object whose role is created with it: without the object, the server answers "forbidden". */
  getIfAllowed<T>(reference: Reference): Promise<T | undefined> {
    return this.#call<T>(`read ${describeReference(reference)}`, objectPath(reference), { absentOn: [403, 404] });
  }

  /** The version of the API server that answers. */
  async version(): Promise<string> {
    const version = digString(await this.#call("read the API server's version", '/version', {}), 'gitVersion');
    if (version && parseVersion(version)) return version;
    throw failed('api-refused', `${this.access.server} did not report a Kubernetes version at /version.`);
  }

  /** The kinds that the server has in one version of a group. */
  async resourcesOf(apiVersion: string): Promise<APIResource[] | undefined> {
    return (
      await this.#call<APIResourceList>(`list the kinds of ${apiVersion}`, groupPath(apiVersion), { absentOn: [404] })
    )?.resources;
  }

  /** A page at a time, so that memory stays bounded in a large cluster. */
  async *each<T>(collection: Collection, { limit = Infinity, ...selectors }: ListOptions = {}): AsyncGenerator<T> {
    type Page = { items: T[] | null; metadata?: { continue?: string } };
    const seen = new Set<string | undefined>();
    let [next, left, hasRestarted] = ['', limit, false];
    for (;;) {
      const fields = Object.entries({ ...selectors, limit: String(Math.min(left, PAGE_SIZE)), continue: next });
      const query = new URLSearchParams(fields.filter(([, value]) => value)).toString();
      const path = `${collectionPath(collection)}?${query}`;
      const call = this.#call<Page>(`list ${collection.kind} objects`, path, { maxBytes: MAX_PAGE_BYTES });
      const mayRestart: boolean = next !== '' && !hasRestarted;
      const page: Page | undefined = await (mayRestart ? unlessStatus(410, call) : call);
      // The token for the next page has expired.
      if (!page && mayRestart) {
        [next, hasRestarted] = ['', true];
        continue;
      }
      const uidOf = (item: T): string | undefined => digString(item, 'metadata', 'uid');
      const items = (page?.items ?? []).filter((item) => !hasRestarted || !seen.has(uidOf(item))).slice(0, left);
      for (const item of items) seen.add(uidOf(item));
      yield* items;
      left -= items.length;
      next = page?.metadata?.continue ?? '';
      if (!next || left <= 0) return;
    }
  }

  async list<T>(collection: Collection, options?: ListOptions): Promise<T[]> {
    const items: T[] = [];
    for await (const item of this.each<T>(collection, options)) items.push(item);
    return items;
  }

  /** Fails with status 409 if the object exists. */
  async create<T extends ApiObject>(object: T): Promise<T> {
    return (await this.#change<T>(referenceTo(object), 'POST', object)) ?? object;
  }

  /** Fails with status 409 if the object has changed since it was read. */
  async replace<T extends ApiObject>(object: T, subresource?: string): Promise<T> {
    return (await this.#change<T>({ ...referenceTo(object), subresource }, 'PUT', object)) ?? object;
  }

  /** A JSON merge patch. */
  async patch(reference: Reference, patch: object): Promise<void> {
    await this.#change(reference, 'PATCH', patch);
  }

  /**
   * A server-side apply, which returns whether it changed the object. Without `force`, it fails with status 409 for a
   * field that someone else has set to another value.
   */
  async apply(reference: Reference, object: object, { force = false } = {}): Promise<boolean> {
    const summary = `apply ${describeReference(reference)}`;
    const path = `${objectPath(reference)}?fieldManager=nodeboot&fieldValidation=Strict&force=${force}`;
    const request = {
      method: 'PATCH',
      body: JSON.stringify(object),
      headers: { 'content-type': 'application/apply-patch+yaml' },
    } as const;
    const present = await this.get<ApiObject>(reference);
    if (present) {
      const planned = await this.#call<ApiObject>(summary, `${path}&dryRun=All`, {
        ...request,
        readOnly: true as const,
      });
      if (planned && sameMeaning(declaredPart(present), declaredPart(planned))) return false;
    }
    await this.#call(summary, path, { ...request, effect: { summary, answer: request.body } });
    return true;
  }

  /** Whether there was anything to delete. */
  async delete(reference: Reference): Promise<boolean> {
    if (!(await this.get(reference))) return false;
    const action = `delete ${describeReference(reference)}`;
    const request: CallOptions = { method: 'DELETE', effect: { summary: action, answer: '{}' }, absentOn: [404] };
    return (await this.#call(action, objectPath(reference), request)) !== undefined;
  }

  /** Creates the object, or patches it to have these fields. Other keys of its maps are kept, and its lists are replaced. */
  async ensure<T extends ApiObject>(object: T): Promise<boolean> {
    const reference = referenceTo(object);
    const present = await this.get(reference);
    if (!present && (await unlessStatus(409, this.create(object)))) return true;
    if (holds(present, object)) return false;
    await this.patch(reference, object);
    return true;
  }

  /** `ensure` for each, concurrently. */
  async ensureAll(objects: ApiObject[]): Promise<boolean> {
    return (await Promise.all(objects.map((object) => this.ensure(object)))).includes(true);
  }

  /** Creates the object, and leaves one that exists as it is. */
  async ensureExists<T extends ApiObject>(object: T): Promise<boolean> {
    return !(await this.get(referenceTo(object))) && (await unlessStatus(409, this.create(object))) !== undefined;
  }

  #change<T>(reference: Reference, method: 'POST' | 'PUT' | 'PATCH', sent: object): Promise<T | undefined> {
    const summary = `${method === 'POST' ? 'create' : 'update'} ${describeReference(reference)}`;
    const path = method === 'POST' ? collectionPath(reference) : objectPath(reference);
    const headers = { 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
    const body = JSON.stringify(sent);
    return this.#call(summary, path, { method, body, headers, effect: { summary, answer: body } });
  }

  async #call<T>(action: string, path: string, { absentOn = [], ...request }: CallOptions): Promise<T | undefined> {
    const { clock } = this.#context.host;
    const { timeoutMs = 60_000, watch, mustAnswer, explainAccess = (finding) => finding } = this.#options;
    const deadline = clock.elapsed() + timeoutMs;
    let notBefore = 0;
    let refusedSince: number | undefined;
    let answer: { value: T | undefined } | undefined;

    const attempt = async (): Promise<true | Pending> => {
      const pauseMs = Math.min(notBefore, deadline) - clock.elapsed();
      if (pauseMs > 0) await clock.sleep(pauseMs);
      const response = await this.raw(path, request).catch((error: unknown) => {
        if (error instanceof ConnectionError) return error;
        throw error;
      });
      if (response instanceof ConnectionError)
        return { reason: await explainAccess(await probeConnection(this.#context.host, response, 'the API server')) };
      const { status, body } = response;
      if (status < 300 || absentOn.includes(status)) {
        answer = { value: status < 300 ? (tryParseJson(body) as T) : undefined };
        return true;
      }
      const refusal = refusalOf(action, this.access.server + path, response);
      const error = new ApiError(status === 401 || status === 403 ? await explainAccess(refusal) : refusal, status);
      // A 404 for a creation is a namespace that the starting server has not created yet.
      const refused = status === 401 || status === 403 || (status === 404 && request.method === 'POST');
      if (refused) refusedSince ??= clock.elapsed();
      const mayRetry = clock.elapsed() - (refusedSince ?? 0) < Math.min(timeoutMs, REFUSAL_RETRY_MS);
      // An applied object that does not fit its schema gets status 500.
      const isTransient = (status >= 500 || status === 429) && !response.body.includes('typed patch object');
      if (refused ? !mayRetry : !isTransient) throw error;
      // A busy server says how many seconds to stay away.
      notBefore = clock.elapsed() + (Number(response.headers['retry-after']) || 0) * 1000;
      return { reason: warningFinding('api-refused', error.message) };
    };

    const first = await attempt();
    if (first !== true) {
      const until = timeoutMs === 0 ? async (): Promise<Pending> => first : attempt;
      await (mustAnswer ? poll : waitFor)(this.#context, { what: 'the API server', timeoutMs, until, watch });
    }
    if (answer) return answer.value;
    // Only a preview gets here, since it skips the wait.
    const cause = `The cluster at ${this.access.server} cannot be read, so this dry run assumes that its objects do not exist.`;
    this.#context.report(infoFinding('preview-unknown', cause));
    return undefined;
  }
}
