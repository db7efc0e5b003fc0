import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import type { TerminalSession } from '../support/terminal-session.ts';
import { applyFlags, upgradeWithFlags, versionArgument } from '../support/upgrade-run.ts';

export default class UpgradeApply extends BaseCommand {
  static override summary = 'Upgrade the first control-plane node and the configuration stored in the cluster.';
  static override description =
    'Pulls the images and takes a backup first. It also upgrades the programs that nodeboot installed. Upgrade any other kubelet afterwards, and run `nodeboot upgrade node`.';
  static override examples = ['nodeboot upgrade apply v1.34.3'];
  static override args = versionArgument;
  static override flags = applyFlags;

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    const { args, flags } = await this.parse(UpgradeApply);
    return upgradeWithFlags(session, 'apply', flags, args);
  }
}
