import { initText } from '../src/output/init-text.ts';
import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags } from './support/config-flags.ts';
import { adoptFlag, fixFlag, setupFlags } from './support/flags.ts';
import { initWithFlags, secretFlags, summaryOf } from './support/init-run.ts';
import { installFlags } from './support/install-flags.ts';
import type { TerminalSession } from './support/terminal-session.ts';

export default class Init extends BaseCommand {
  static override summary = 'Set up this host as the first control plane of a new cluster.';
  static override description =
    'After a failure, run it again to resume. On a node that is already set up, it only recreates missing files.';
  static override examples = [
    'nodeboot init --install --pod-network bridge',
    'nodeboot init --pod-network-cidr 10.244.0.0/16',
    'nodeboot init --config cluster.yaml --dry-run',
  ];
  static override flags = {
    ...initConfigFlags,
    ...secretFlags,
    ...installFlags,
    ...fixFlag,
    ...adoptFlag,
    ...setupFlags,
  };

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    const { flags } = await this.parse(Init);
    const { summary, fields } = summaryOf(await initWithFlags(session, flags), flags);
    return { text: initText(summary), fields };
  }
}
