import { initWorkflow } from '../phases/init/workflow.ts';
import { joinWorkflow } from '../phases/join/workflow.ts';
import { readStatus } from '../src/node/status.ts';
import { statusText } from '../src/output/status-text.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initSystemFlag } from './support/flags.ts';

export default class Status extends BaseCommand {
  static override summary = "Show this node's role and state, the progress of init or join, and the next phases.";
  static override flags = initSystemFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const status = await readStatus(session, { init: initWorkflow, join: joinWorkflow });
    return { text: statusText(status), fields: status };
  }
}
