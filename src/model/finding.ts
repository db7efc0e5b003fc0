import type { FindingId } from './findings/catalog.ts';
import type { Remedy, WordedRemedy } from './remedy.ts';

export type Severity = 'error' | 'warning' | 'info';

export interface Evidence {
  /** A file, a command or an address: where a reader can see the same lines. */
  source: string;
  lines: string[];
}

export interface Finding {
  id: FindingId;
  severity: Severity;
  /** What broke, in a sentence or two. */
  cause: string;
  evidence: Evidence[];
  remedies: Remedy[];
  /** Its name in `--ignore-preflight-errors`. */
  check?: string;
  /** From `nodeboot cluster`: the hosts that it is about, and on which its remedies are to be run. */
  hosts?: string[];
}

/** A finding as users and scripts see it: with commands for its host's init system, and secrets masked. */
export interface WordedFinding extends Omit<Finding, 'remedies'> {
  remedies: WordedRemedy[];
}

export type FindingDetails = Partial<Pick<Finding, 'evidence' | 'remedies' | 'check'>>;

function ofSeverity(severity: Severity): (id: FindingId, cause: string, details?: FindingDetails) => Finding {
  return (id, cause, details) => ({ id, severity, cause, evidence: [], remedies: [], ...details });
}

export const errorFinding = ofSeverity('error');
export const warningFinding = ofSeverity('warning');
export const infoFinding = ofSeverity('info');

/** A finding of another nodeboot process, which has worded its remedies already. */
export function fromWorded({ remedies, ...finding }: WordedFinding): Finding {
  return { ...finding, remedies: remedies.map((worded) => ({ kind: 'remote', worded })) };
}

export function isError(finding: Pick<Finding, 'severity'>): boolean {
  return finding.severity === 'error';
}
