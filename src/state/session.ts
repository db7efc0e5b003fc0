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
  /** The one that `--init-system` names, else `recorded`, else the one that is running. The first answer stands. */
  initSystem(recorded?: string): Promise<InitSystem>;
  /** Makes this process the only writer on the host, or refuses. */
  lock(): Promise<void>;
  /** Returns if the user agrees, and refuses otherwise. `--yes` and a preview agree. */
  confirm(question: string): Promise<void>;
  /** A line of plain words on standard error. */
  say(text: string): void;
  /** Keeps a preview from showing what these files hold: anybody's secrets may be in them, in any shape. */
  conceal(paths: string[]): void;
  /** From here on, a failure ends with the command that goes on from it. */
  offerResume(): void;
  /** `onEnded` hears of each phase that has ended. */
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
  /** Added to the object that `--json` prints. */
  fields?: JsonObject | object;
  /** By default, whether any phase changed something. */
  changed?: boolean;
}
