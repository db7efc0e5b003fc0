import { runUninstall } from '../phases/uninstall/workflow.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { dryRunFlag, initSystemFlag, yesFlag } from './support/flags.ts';

export default class Uninstall extends BaseCommand {
  static override summary = 'Remove the programs and the service that nodeboot installed.';
  static override description =
    'Run it after `nodeboot reset`. It leaves what the host had before, any file that has changed since, and the images.';
  static override flags = { ...yesFlag, ...dryRunFlag, ...initSystemFlag };

  protected async execute(session: Session): Promise<CommandResult> {
    const leftovers = await runUninstall(session);
    if (!leftovers) return { text: 'nodeboot has installed nothing on this host.', fields: { leftovers: [] } };
    const left = leftovers.length > 0 ? [' Left on this host:', ...leftovers.map((line) => `  - ${line}`)] : [];
    return { text: `\nRemoved what nodeboot installed.${left.join('\n')}`, fields: { leftovers } };
  }
}
