import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import type { TerminalSession } from '../support/terminal-session.ts';
import { nodeFlags, upgradeWithFlags } from '../support/upgrade-run.ts';

export default class UpgradeNode extends BaseCommand {
  static override summary = 'Bring this node to the version that the cluster stores.';
  static override description =
    'On a control plane it upgrades the static pods. Once a new kubelet is installed, it restarts that and checks it.';
  static override flags = nodeFlags;

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    return upgradeWithFlags(session, 'node', (await this.parse(UpgradeNode)).flags);
  }
}
