import type { Context } from '../../host/context.ts';
import type { Workflow } from '../../pipeline/phase.ts';
import { stepsToRun } from '../../pipeline/plan.ts';
import type { Session } from '../../state/session.ts';
import { withCopies } from '../copies.ts';
import { runRecorded } from './recorded-run.ts';
import { runRepair } from './repair.ts';
import type { Setup } from './setup.ts';

export async function runSetup<C extends Context>(
  session: Session,
  workflow: Workflow<C>,
  setup: Setup<C>,
): Promise<void> {
  const { mode, context, selection } = setup;
  if (mode.kind === 'repair') return runRepair(session, workflow, { ...setup, mode });
  if (mode.kind !== 'overwrite') return runRecorded(session, workflow, setup);

  const run = (): Promise<void> => session.run(workflow, context, selection);
  const writesFiles = stepsToRun(workflow, selection).some(({ step }) => step.writesFiles);
  if (!writesFiles || session.host.isPreview || session.host.machine.uid !== 0) return run();
  return withCopies(session, (await setup.intent(session)).settings, run);
}
