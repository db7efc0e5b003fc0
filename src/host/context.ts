import type { Finding } from '../model/finding.ts';
import type { Host } from './host.ts';

/** Receives progress and findings. */
export interface Observer {
  progress(this: void, text: string): void;
  /** A finding that does not end the run. The same one is shown only once. */
  report(this: void, finding: Finding): void;
  /** Shows why the run is waiting. It is not part of the result, since it may be temporary. */
  waiting(this: void, reason: Finding): void;
}

/** What any code needs in order to act, wait and report. Every other context extends it. */
export interface Context extends Observer {
  host: Host;
}

/** For single requests, which report nothing themselves. */
export function silentContext(host: Host): Context {
  return { host, progress() {}, report() {}, waiting() {} };
}
