import { initWorkflow } from '../phases/init/workflow.ts';
import { joinWorkflow } from '../phases/join/workflow.ts';
import { readStatus } from '../src/node/status.ts';
import { statusText } from '../src/output/status-text.ts';
import { shownAsDone } from '../src/pipeline/plan.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initSystemFlag } from './support/flags.ts';

export default class Status extends BaseCommand {
  static override summary = "Show this node's role, state and health, and the progress of init or join.";
  static override description = 'Exits with 1 if the node is broken, or a command did not finish. doctor checks more.';
  static override flags = initSystemFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const workflows = { init: initWorkflow, join: joinWorkflow };
    const status = await readStatus(session, workflows);
    return {
      text: statusText(status, status.command && shownAsDone<never>(workflows[status.command])),
      fields: status,
    };
  }
}
