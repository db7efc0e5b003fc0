import type { Finding } from '../../model/finding.ts';
import { asWarning } from '../components/component-finding.ts';

/** The state of one component at one poll. */
export interface Health {
  /** While false, failures of the components that depend on it are not reported. */
  healthy: boolean;
  progress: string;
  /** A permanent failure, which ends the wait. */
  failure?: Finding;
  /** A problem that may resolve itself, shown while waiting. */
  reason?: Finding;
  /** A likely cause, reported only if the wait times out. */
  onTimeout?: () => Promise<Finding | undefined>;
}

export type Problem = Pick<Health, 'failure' | 'reason'>;

/** A conclusive finding ends the wait. Any other is shown as a warning while the wait continues. */
export function problem(finding: Finding, conclusive: boolean): Problem {
  return conclusive ? { failure: finding } : { reason: asWarning(finding) };
}
