import type { Context } from '../../host/context.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { JOURNAL_FILE } from '../../model/paths.ts';
import { advice, command } from '../../model/remedy.ts';
import { readNodeState } from '../../state/node-state.ts';
import { runningPid } from '../../state/running-command.ts';

/** A command of nodeboot's that is still running, or that stopped before its end. */
export async function examineRun(context: Context): Promise<Finding[]> {
  const { run, change, reset } = (await readNodeState(context)).journal.data;
  const pid = await runningPid(context.host);
  if (pid) {
    const cause = `nodeboot is still running, with PID ${pid}, so what else is reported here may be temporary.`;
    return [warningFinding('run-in-progress', cause, { remedies: [advice('Wait for it to finish.')] })];
  }
  if (reset) {
    const remedies = [command('Finish it:', 'nodeboot', 'reset')];
    return [errorFinding('reset-unfinished', 'A reset was started on this host and did not finish.', { remedies })];
  }
  const unfinished = change ?? (run?.finishedAt ? undefined : run);
  if (!unfinished) return [];
  const cause = `The ${unfinished.command} that was started at ${unfinished.startedAt} did not finish.`;
  const failure = change ? undefined : run?.failure;
  const details = {
    evidence: failure ? [{ source: JOURNAL_FILE, lines: [`${failure.phase ?? 'the run'}: ${failure.cause}`] }] : [],
    remedies: [advice(`Run the same nodeboot ${unfinished.command} again. It resumes where it stopped.`)],
  };
  if (change) return [errorFinding('change-unfinished', cause, details)];
  // After single phases, another tool may have done the rest.
  return [(run?.phases['preflight'] ? errorFinding : warningFinding)('run-unfinished', cause, details)];
}
