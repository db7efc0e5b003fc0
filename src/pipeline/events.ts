import type { Effect } from '../host/host.ts';
import type { Finding, WordedFinding } from '../model/finding.ts';
import type { Outcome } from '../model/outcome.ts';

export interface PhaseResult {
  /** Its path, such as `certs/ca`. */
  name: string;
  /** `aborted` was under way when the run ended, and `pending` had not begun. */
  status: Outcome['status'] | 'failed' | 'aborted' | 'pending';
  note?: string;
  /** From the start of the process. */
  startMs: number;
  ms: number;
}

export type RunEvent =
  | { type: 'planned'; phases: string[]; shownAsDone: string[]; areHosts?: boolean }
  | { type: 'started'; phase: string }
  | { type: 'progress'; phase?: string; text: string }
  | { type: 'ended'; result: PhaseResult }
  | { type: 'finding'; finding: Finding }
  | { type: 'waiting'; reason: Finding }
  | { type: 'effect'; effect: Effect };

export type Emit = (event: RunEvent) => void;

/** A line of `--events`, before the result. */
export type PublicEvent =
  | { type: 'planned'; phases: string[] }
  | { type: 'started'; phase: string }
  | { type: 'progress'; phase?: string; text: string }
  | ({ type: 'ended'; phase: string } & Pick<PhaseResult, 'status' | 'note' | 'ms'>)
  | { type: 'finding' | 'waiting'; finding: WordedFinding };
