import type { Context } from '../host/context.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import type { JsonObject } from '../model/json.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import type { Workflow } from '../pipeline/phase.ts';
import type { Selection } from '../pipeline/plan.ts';

/** One run of one command, as the code below `commands/` sees it. Its host is a preview under `--dry-run`. */
export interface Session extends Context {
  /** The phases of this run so far. */
  readonly phases: PhaseResult[];
  /** The one that `--init-system` names, else `recorded`, else the one that is running. The first result is cached. */
  initSystem(recorded?: string): Promise<InitSystem>;
  /** Makes this process the only writer on the host, or refuses. */
  lock(): Promise<void>;
  /** Throws unless the user agrees. `--yes` and a dry run count as agreement. */
  confirm(question: string): Promise<void>;
  /** Prints a line on standard error. */
  say(text: string): void;
  /** Keeps a dry run from showing these files' content, which may include secrets that cannot be masked. */
  conceal(paths: string[]): void;
  /** After this call, a failure also prints the command that resumes the run. */
  offerResume(): void;
  /** `onEnded` is called as each phase ends. */
  run<C extends Context>(
    workflow: Workflow<C>,
    context: C,
    selection?: Selection,
    onEnded?: (result: PhaseResult) => void,
  ): Promise<void>;
}

export interface CommandResult {
  /** For standard output. Unlike all else that is printed, it may hold a secret. */
  text?: string;
  /** The text is printed with no newline added, as the output of a user's template is. */
  isExact?: boolean;
  /** Added to the object that `--json` prints. */
  fields?: JsonObject | object;
  /** By default, whether any phase changed something. */
  changed?: boolean;
}
