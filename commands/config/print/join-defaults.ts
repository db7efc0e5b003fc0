import { joinDefaults } from '../../../src/config/examples.ts';
import type { CommandResult, Session } from '../../../src/state/session.ts';
import { BaseCommand } from '../../support/command.ts';
import { documentsResult } from '../../support/documents-result.ts';

export default class JoinDefaults extends BaseCommand {
  static override summary = 'Print the default configuration of join.';
  static override description =
    'Under discovery.bootstrapToken, replace the address, and add the token and the caCertHashes of your cluster.';

  protected async execute({ host }: Session): Promise<CommandResult> {
    return documentsResult([joinDefaults(host)]);
  }
}
