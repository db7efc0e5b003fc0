import type { Context } from '../host/context.ts';
import { Failure } from '../model/failure.ts';
import { once } from '../model/once.ts';
import type { Outcome } from '../model/outcome.ts';
import { wrapped, type Phase, type Run, type Workflow } from '../pipeline/phase.ts';
import type { Selection } from '../pipeline/plan.ts';
import type { Session } from './session.ts';

export interface Hooks<C> {
  selection: Selection;
  /** Records the intent. It is called once, after the checks have passed and before any other phase. */
  begin(this: void, context: C): Promise<void>;
  /** Wraps each step that is not a check. `phase` is the top-level phase that is, or contains, the step. */
  around?(this: void, context: C, run: Run<C>, phase: Phase<C>): Promise<Outcome>;
  /** These two are called only once `begin` has succeeded. */
  onEnded?(this: void): void;
  onFailure?(this: void, error: unknown): Promise<void>;
}

/** Runs a workflow that changes the node, and returns whether any phase after the checks began. */
export async function runAfterChecks<C extends Context>(
  session: Session,
  workflow: Workflow<C>,
  context: C,
  { selection, begin, around = (own, run) => run(own), onEnded, onFailure }: Hooks<C>,
): Promise<boolean> {
  let hasBegun = false;
  const beginOnce = once(async (own: C) => {
    await begin(own);
    hasBegun = true;
  });
  const guarded = (phase: Phase<C>): Phase<C> =>
    wrapped<C>(phase, async (own, run) => {
      await beginOnce(own);
      return around(own, run, phase);
    });
  const phases = workflow.phases.map((phase) => (phase.isCheck ? phase : guarded(phase)));

  session.offerResume();
  try {
    await session.run({ ...workflow, phases }, context, selection, () => (hasBegun ? onEnded?.() : undefined));
  } catch (error) {
    if (!hasBegun) throw error;
    await onFailure?.(error);
    // The other exit statuses promise that the node is unchanged.
    throw error instanceof Failure ? new Failure('failed', error.findings) : error;
  }
  return hasBegun;
}
