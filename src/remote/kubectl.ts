// The cluster's API, through kubectl on a control plane. This machine needs no route to it, and no credentials.
import type { Context } from '../host/context.ts';
import type { ProgramOptions, ProgramResult } from '../host/processes.ts';
import { poll } from '../host/wait.ts';
import { ApiError } from '../kube/api-error.ts';
import { unlessStatus } from '../kube/client.ts';
import {
  collectionPath,
  objectPath,
  referenceTo,
  type ApiObject,
  type Collection,
  type Reference,
} from '../kube/resources.ts';
import { errorFinding } from '../model/finding.ts';
import { kubeconfigPath } from '../model/paths.ts';
import pLimit from 'p-limit';
import { onHost } from './findings.ts';
import type { RemoteHost } from './remote-host.ts';
import { lastLines } from './ssh.ts';

export const CACHE_DIR = '/var/cache/nodeboot';
export const KUBECTL = ['kubectl', `--kubeconfig=${kubeconfigPath('admin')}`, `--cache-dir=${CACHE_DIR}/kubectl`];

/** sshd allows ten sessions on a connection. */
const SESSIONS = 5;
const STATUSES: Record<string, number> = {
  NotFound: 404,
  Conflict: 409,
  AlreadyExists: 409,
  Invalid: 422,
  BadRequest: 400,
};

export class Kubectl {
  readonly host: RemoteHost;
  readonly #context: Context;
  readonly #retryMs: number;
  readonly #limit = pLimit(SESSIONS);

  /** A call is tried again for `retryMs`, since an API server may be restarting. */
  constructor(context: Context, host: RemoteHost, retryMs = 60_000) {
    this.#context = context;
    this.host = host;
    this.#retryMs = retryMs;
  }

  run(args: string[], options?: ProgramOptions): Promise<ProgramResult> {
    return this.host.run([...KUBECTL, ...args], options);
  }

  /** For a short call, which can wait for its turn. */
  queued(args: string[], options?: ProgramOptions): Promise<ProgramResult> {
    return this.#limit(() => this.run(args, options));
  }

  get<T>(reference: Reference): Promise<T | undefined> {
    return unlessStatus(404, this.#raw<T>('get', objectPath(reference)));
  }

  async list<T>(collection: Collection, query: Record<string, string> = {}): Promise<T[]> {
    const path = `${collectionPath(collection)}?${new URLSearchParams(query).toString()}`;
    return (await this.#raw<{ items: T[] }>('get', path)).items;
  }

  create<T extends ApiObject>(object: T): Promise<T> {
    return this.#raw('create', collectionPath(referenceTo(object)), object);
  }

  replace<T extends ApiObject>(object: T): Promise<T> {
    return this.#raw('replace', objectPath(referenceTo(object)), object);
  }

  async delete(reference: Reference): Promise<boolean> {
    return (await unlessStatus(404, this.#raw('delete', objectPath(reference)))) !== undefined;
  }

  async #raw<T>(verb: string, path: string, body?: object): Promise<T> {
    const args = [verb, '--request-timeout=10s', `--raw=${path}`, ...(body ? ['--filename=-'] : [])];
    let answer = '';
    await poll(
      { ...this.#context, progress() {} },
      {
        what: 'the API server',
        timeoutMs: this.#retryMs,
        intervalMs: 500,
        until: async () => {
          const { status, stdout, stderr } = await this.queued(args, { input: body && JSON.stringify(body) });
          // A login script may print lines of its own.
          answer = stdout.slice(stdout.search(/^\{/m));
          if (status === 0) return true;
          const evidence = [{ source: `kubectl ${verb} --raw ${path}`, lines: lastLines(stderr, 3) }];
          const reason = onHost(
            this.host.name,
            errorFinding('api-refused', 'kubectl cannot use the API.', { evidence }),
          );
          const code = STATUSES[/Error from server \((\w+)\)/.exec(stderr)?.[1] ?? ''];
          if (code) throw new ApiError(reason, code);
          return { reason };
        },
      },
    );
    return JSON.parse(answer) as T;
  }
}
