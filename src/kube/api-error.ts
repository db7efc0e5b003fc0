import type { HttpResponse } from '../host/network.ts';
import { Failure } from '../model/failure.ts';
import { errorFinding, type Finding } from '../model/finding.ts';
import { digString, tryParseJson } from '../model/json.ts';

export function refusalOf(action: string, source: string, { status, body }: HttpResponse): Finding {
  const message = digString(tryParseJson(body), 'message') ?? body.trim().slice(0, 500);
  const cause = `The API server refused to ${action}: ${message || `status ${status}`}`;
  return errorFinding('api-refused', cause, { evidence: [{ source, lines: [`HTTP ${status}`] }] });
}

/** The API server answered with an error status. */
export class ApiError extends Failure {
  readonly status: number;

  constructor(finding: Finding, status: number) {
    super('failed', [finding]);
    this.status = status;
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

/** Undefined if the API server answers with this status. */
export function unlessStatus<T>(status: number, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (hasStatus(error, status)) return undefined;
    throw error;
  });
}
