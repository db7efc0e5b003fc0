import type { Context } from '../host/context.ts';
import { ConnectionError, type HttpResponse } from '../host/network.ts';
import { probeConnection } from '../host/probe-connection.ts';
import { describeDuration } from '../model/duration.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { dig, digString, isObject, tryParseJson } from '../model/json.ts';
import { advice, command, inspect } from '../model/remedy.ts';
import type { Access } from './access.ts';
import { KubeClient } from './client.ts';
import { CLUSTER_INFO } from './cluster-info.ts';
import { objectPath } from './resources.ts';
import { splitToken } from './tokens.ts';

type Data = Record<string, string | undefined>;

/** The first attempts are short so that a timeout is reported early, and the later ones long enough for a slow link. */
const ATTEMPT_MS = [1700, 1700, 1700];
const LONG_ATTEMPT_MS = 10_000;
const WARNING_SKEW_MS = 60_000;
/** How far certificates are backdated. */
const MAX_SKEW_MS = 5 * 60_000;

export const NEW_JOIN_COMMAND = command(
  'Get a new join command on a control plane:',
  ...'nodeboot token create --print-join-command'.split(' '),
);

/** Ends one attempt at discovery, with a transient error. */
export class RetryableError extends Error {
  readonly reason: Finding;

  constructor(reason: Finding) {
    super(reason.cause);
    this.reason = reason;
  }
}

export function unknownToken(token: string, endpoint: string): Finding {
  const cause = `The token ${splitToken(token).id} is not known to the cluster at ${endpoint}: it has expired, is mistyped, or has not been created yet.`;
  return warningFinding('token-unknown', cause, { remedies: [NEW_JOIN_COMMAND] });
}

/** Fetches cluster-info, with one attempt per call, and explains each failure. */
export class ClusterInfoReader {
  readonly #context: Context;
  readonly #strictClock: boolean;
  #timeouts = 0;
  #skew?: Finding;

  /** A control plane issues certificates by its own clock, so with `strictClock` a large skew blocks discovery. */
  constructor(context: Context, { strictClock }: { strictClock: boolean }) {
    this.#context = context;
    this.#strictClock = strictClock;
  }

  async readPublic(access: Access): Promise<Data> {
    const response = await this.#fetch(access);
    const data = dataOf(response);
    if (data) return data;
    throw new RetryableError(notPublished(access.server, response));
  }

  /** Proves that the server accepts the credential, which need not be allowed to read cluster-info. */
  async readAs(access: Access): Promise<Data | undefined> {
    const response = await this.#fetch(access);
    const endpoint = new URL(access.server).host;
    if (response.status === 401) {
      const rejected = warningFinding('api-refused', `The cluster at ${endpoint} does not accept the credential.`);
      throw new RetryableError(access.token?.[6] === '.' ? unknownToken(access.token, endpoint) : rejected);
    }
    if (response.status >= 500) throw new RetryableError(notPublished(access.server, response));
    if (this.#skew) this.#context.report(this.#skew);
    return dataOf(response);
  }

  async #fetch(access: Access): Promise<HttpResponse> {
    const timeoutMs = ATTEMPT_MS[this.#timeouts] ?? LONG_ATTEMPT_MS;
    const api = new KubeClient(this.#context, access);
    const response = await api.raw(objectPath(CLUSTER_INFO), { timeoutMs }).catch(async (error: unknown) => {
      if (!(error instanceof ConnectionError)) throw error;
      if (error.code === 'ETIMEDOUT') this.#timeouts++;
      const isValidityError = error.code === 'CERT_NOT_YET_VALID' || error.code === 'CERT_HAS_EXPIRED';
      throw new RetryableError(
        (isValidityError && this.#skew) || (await probeConnection(this.#context.host, error, 'the API server')),
      );
    });
    const skewMs = this.#context.host.clock.now() - Date.parse(response.headers['date'] ?? '');
    this.#skew = Math.abs(skewMs) > WARNING_SKEW_MS ? clockSkew(skewMs, access.server, response) : undefined;
    if (this.#skew && this.#strictClock && Math.abs(skewMs) > MAX_SKEW_MS) throw new RetryableError(this.#skew);
    return response;
  }
}

function dataOf({ status, body }: HttpResponse): Data | undefined {
  const data = dig(tryParseJson(body), 'data');
  if (status !== 200 || !isObject(data) || !digString(data, 'kubeconfig')) return undefined;
  return Object.fromEntries(Object.keys(data).map((key) => [key, digString(data, key)]));
}

function notPublished(server: string, { status, body }: HttpResponse): Finding {
  const reply = tryParseJson(body);
  const evidence = [{ source: server, lines: [`HTTP ${status} ${digString(reply, 'message') ?? ''}`.trim()] }];
  if (digString(reply, 'apiVersion') !== 'v1' && status < 500 && status !== 401) {
    return warningFinding('discovery-bad-answer', `The server at ${server} is not a Kubernetes API server.`, {
      evidence,
      remedies: [advice('Check the address and the port.')],
    });
  }
  const [why, fix] =
    status === 401
      ? ['rejects anonymous requests, which token discovery needs', 'Join with --discovery-file.']
      : ['has not published cluster-info yet', 'Let init finish on the first control plane.'];
  const cause = `The API server at ${server} ${why}.`;
  return warningFinding('discovery-not-ready', cause, { evidence, remedies: [advice(fix)] });
}

function clockSkew(skewMs: number, server: string, { headers }: HttpResponse): Finding {
  const how = `${describeDuration(Math.abs(skewMs))} ${skewMs > 0 ? 'ahead of' : 'behind'}`;
  return warningFinding('discovery-clock-skew', `The clock of this host is ${how} the cluster's.`, {
    evidence: [{ source: server, lines: [`Date: ${headers['date']}`] }],
    remedies: [advice('Synchronize the clocks with NTP.'), inspect('date', '-u')],
  });
}
