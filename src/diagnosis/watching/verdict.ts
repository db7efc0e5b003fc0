import type { Finding } from '../../model/finding.ts';

/** What one look makes of one link in the chain. */
export interface Verdict {
  /** Whether what depends on it has no excuse. */
  healthy: boolean;
  progress: string;
  /** What cannot heal. */
  failure?: Finding;
  /** What may heal, and is worth telling meanwhile. */
  reason?: Finding;
  /** What is worth telling only once time has run out. */
  suspicion?: () => Promise<Finding | undefined>;
}
