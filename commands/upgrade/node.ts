import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import type { TerminalSession } from '../support/terminal-session.ts';
import { nodeFlags, upgradeWithFlags } from '../support/upgrade-run.ts';

export default class UpgradeNode extends BaseCommand {
  static override summary = 'Upgrade this node to the version stored in the cluster.';
  static override description =
    'Upgrades the static pods of a control-plane node, and the programs that nodeboot installed. If a new kubelet is installed, restarts it and waits for it.';
  static override flags = nodeFlags;

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    return upgradeWithFlags(session, 'node', (await this.parse(UpgradeNode)).flags);
  }
}
