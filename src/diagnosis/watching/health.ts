import type { Finding } from '../../model/finding.ts';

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
