import type { Environment } from '../model/proxy.ts';
import type { Files } from './files.ts';
import type { Network } from './network.ts';
import type { Processes } from './processes.ts';

export interface Clock {
  /** Wall time in milliseconds. It can jump, so it is for dates only. */
  now(): number;
  /** Milliseconds on a clock that never jumps, for timeouts. */
  elapsed(): number;
  /** Rejects when the run is stopped. */
  sleep(ms: number): Promise<void>;
}

interface Machine {
  hostname: string;
  uid: number;
  pid: number;
  /** The words that start this nodeboot again. */
  self: string[];
  cpus: number;
  /** As Go names it: `amd64`, `arm64`. */
  architecture: string;
  workingDirectory: string;
  environment: Environment;
}

/** All access to this machine. It is real, a preview for `--dry-run`, or a simulation in tests. */
export interface Host {
  files: Files;
  processes: Processes;
  network: Network;
  clock: Clock;
  machine: Machine;
  /** For prompts, refusals and output. Phases do not check it: a preview replaces the effects themselves. */
  isPreview: boolean;
  /** Fires when the run is stopped. Requests, programs and sleeps in progress then reject. */
  signal: AbortSignal;
  /**
   * Runs a wait for something that earlier effects should cause. A preview made no changes, so it skips the wait.
   */
  settle(wait: () => Promise<void>): Promise<void>;
  /** Takes a lock that is held until this process ends. It does not wait. */
  lock(path: string): Promise<LockResult>;
}

export type LockResult = { taken: true } | { taken: false; holder?: number };

/** A change to the machine or the cluster. `-v` prints each, and a preview lists them instead of making them. */
export interface Effect {
  kind: 'file' | 'command' | 'request';
  summary: string;
}
