import { initWorkflow } from '../phases/init/workflow.ts';
import { joinWorkflow } from '../phases/join/workflow.ts';
import { readStatus } from '../src/node/status.ts';
import { statusText } from '../src/output/status-text.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initSystemFlag } from './support/flags.ts';

export default class Status extends BaseCommand {
  static override summary = 'Show what this host is, how far init or join got, and what would run next.';
  static override flags = initSystemFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const status = await readStatus(session, { init: initWorkflow, join: joinWorkflow });
    return { text: statusText(status), fields: status };
  }
}
