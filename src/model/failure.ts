import { errorFinding, isError, type Finding, type FindingDetails } from './finding.ts';
import type { FindingId } from './findings/catalog.ts';

export const EXIT_STATUS = { failed: 1, refused: 2, invalid: 3, interrupted: 130 } as const;

/** `refused` and `invalid` guarantee that the node is unchanged. */
export type FailureKind = keyof typeof EXIT_STATUS;

/** The one error that users are meant to see. */
export class Failure extends Error {
  readonly kind: FailureKind;
  readonly findings: Finding[];

  constructor(kind: FailureKind, findings: Finding[]) {
    super((findings.find(isError) ?? findings[0])?.cause ?? kind);
    this.kind = kind;
    this.findings = findings;
  }
}

function ofKind(kind: FailureKind): (id: FindingId, cause: string, details?: FindingDetails) => Failure {
  return (id, cause, details) => new Failure(kind, [errorFinding(id, cause, details)]);
}

export const failed = ofKind('failed');
export const refused = ofKind('refused');
export const invalid = ofKind('invalid');

/** For `catch`: returns an error of this class as a value, and throws any other. */
export function caught<E>(type: new (...rest: never[]) => E): (error: unknown) => E {
  return (error) => {
    if (error instanceof type) return error;
    throw error;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT` or `ECONNREFUSED` of a system error. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
