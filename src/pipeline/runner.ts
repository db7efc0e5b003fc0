import type { Context, Observer } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import { skipped, type Outcome } from '../model/outcome.ts';
import type { Emit, PhaseResult } from './events.ts';
import type { Workflow } from './phase.ts';
import { plan, shownAsDone, type PlannedStep, type Selection } from './plan.ts';

export interface RunControls {
  host: Pick<Host, 'clock' | 'signal'>;
  emit: Emit;
  /** Aborts the host's signal. */
  stop(this: void): void;
}

export function observerOf(emit: Emit, phase?: string): Observer {
  return {
    progress: (text) => emit({ type: 'progress', phase, text }),
    report: (finding) => emit({ type: 'finding', finding }),
    waiting: (reason) => emit({ type: 'waiting', reason }),
  };
}

/**
 * Starts each phase as soon as its dependencies end. The first failure is thrown once the other phases have stopped.
 */
export async function runWorkflow<C extends Context>(
  workflow: Workflow<C>,
  context: C,
  controls: RunControls,
  selection: Selection = {},
): Promise<void> {
  const { host, emit, stop } = controls;
  const queue = plan(workflow, selection);
  const done = new Set<string>();
  const running = new Set<Promise<void>>();
  const errors: unknown[] = [];

  const perform = async ({ path, step, role }: PlannedStep<C>): Promise<void> => {
    if (role === 'outside') return;
    const startMs = Math.round(host.clock.elapsed());
    const end = (outcome: Outcome | Pick<PhaseResult, 'status'>): void =>
      emit({
        type: 'ended',
        result: { name: path, ...outcome, startMs, ms: Math.round(host.clock.elapsed()) - startMs },
      });
    if (role !== 'run') return end(skipped(role.skipped));
    emit({ type: 'started', phase: path });
    try {
      end(await step.run({ ...context, ...observerOf(emit, path) }));
    } catch (error) {
      end({ status: host.signal.aborted ? 'aborted' : 'failed' });
      errors.push(error);
      stop();
    }
  };
  const takeReady = (): PlannedStep<C> | undefined => {
    if (errors.length > 0 || host.signal.aborted || (selection.serial && running.size > 0)) return undefined;
    const index = queue.findIndex(({ after }) => after.every((path) => done.has(path)));
    return index < 0 ? undefined : queue.splice(index, 1)[0];
  };

  const phases = queue.filter(({ role }) => role !== 'outside').map(({ path }) => path);
  emit({ type: 'planned', phases, shownAsDone: shownAsDone(workflow), areHosts: workflow.areHosts });
  for (;;) {
    const next = takeReady();
    if (next) {
      const task = perform(next).then(() => {
        done.add(next.path);
        running.delete(task);
      });
      running.add(task);
    } else if (running.size > 0) await Promise.race(running);
    else break;
  }
  if (errors.length > 0) throw errors[0];
  host.signal.throwIfAborted();
  if (queue.length > 0)
    throw new Error(`these phases wait for each other: ${queue.map(({ path }) => path).join(', ')}`);
}
