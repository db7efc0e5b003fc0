import { Failure } from '../model/failure.ts';
import { errorFinding } from '../model/finding.ts';

/** gRPC's status codes. */
export const DEADLINE_EXCEEDED = 4;
export const NOT_FOUND = 5;
export const UNIMPLEMENTED = 12;
export const UNAVAILABLE = 14;

interface CriErrorDetails {
  socket: string;
  method: string;
  status: number;
  /** The runtime's error message, or why it could not be reached. */
  details: string;
  /** Node's code, such as `ECONNREFUSED`, if there was no response. */
  unreachable?: string;
}

/** A call that the runtime refused or never answered. It is a `Failure`, so callers need not catch it. */
export class CriError extends Failure {
  readonly status: number;
  readonly details: string;
  readonly unreachable?: string;

  constructor({ socket, method, status, details, unreachable }: CriErrorDetails) {
    const [id, cause] = unreachable
      ? (['runtime-not-running', `is not responding at ${socket}`] as const)
      : (['runtime-call-failed', `returned an error for the CRI call ${method}`] as const);
    const evidence = [{ source: socket, lines: [details] }];
    super('failed', [errorFinding(id, `The container runtime ${cause}.`, { evidence })]);
    this.status = status;
    this.details = details;
    this.unreachable = unreachable;
  }
}

/** For `catch`: returns undefined for an error with this status, and throws any other. */
export function ignoring(status: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof CriError && error.status === status) return undefined;
    throw error;
  };
}
