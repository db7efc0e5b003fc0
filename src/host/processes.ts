import type { Readable } from 'node:stream';

export interface ProgramResult {
  /** 127 if the program is missing, 124 if it timed out, and 128 if a signal killed it. */
  status: number;
  stdout: string;
  stderr: string;
}

export interface ProgramOptions {
  /** 30 s unless given, and 0 for none. */
  timeoutMs?: number;
  input?: string | Readable;
  environment?: Record<string, string>;
  /** Gets each line of output as it is printed. */
  onLine?: (line: string, stream: 'stdout' | 'stderr') => void;
}

export interface ChangeOptions extends ProgramOptions {
  /** Return a failing status instead of throwing a `command-failed` finding. */
  mayFail?: boolean;
}

/** Programs get argument arrays and never a shell. */
export interface Processes {
  /** Looks on PATH and in the usual system directories. */
  find(program: string): Promise<string | undefined>;
  /** Runs a program that only reads. It runs in a preview too, and a failing status is not an error. */
  query(argv: string[], options?: ProgramOptions): Promise<ProgramResult>;
  /**
   * Runs a program that changes something; a preview only records it. It gets a session of its own, so that what it
   * starts outlives this terminal and its Ctrl-C.
   */
  change(argv: string[], options?: ChangeOptions): Promise<ProgramResult>;
  /** Starts a program that outlives nodeboot, with a clean environment and no terminal. */
  startDetached(argv: string[]): Promise<void>;
  /** A process that has already exited is not an error. */
  signal(pid: number, signal: NodeJS.Signals): Promise<void>;
}
