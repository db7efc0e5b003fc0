import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { cleanupNetworkFlag } from './support/flags.ts';
import { resetFlags, resetWithFlags } from './support/reset-run.ts';
import type { TerminalSession } from './support/terminal-session.ts';

export default class Reset extends BaseCommand {
  static override summary = 'Undo what init or join did to this host.';
  static override description =
    "Removes only what the node's components created, never deletes across a mount point, and lists what is left. Refuses if etcd could lose quorum.";
  static override flags = { ...resetFlags, ...cleanupNetworkFlag };

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    return resetWithFlags(session, (await this.parse(Reset)).flags);
  }
}
