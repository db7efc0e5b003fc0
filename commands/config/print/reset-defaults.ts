import { resetDefaults } from '../../../src/config/examples.ts';
import type { CommandResult } from '../../../src/state/session.ts';
import { BaseCommand } from '../../support/command.ts';
import { documentsResult } from '../../support/documents-result.ts';

export default class ResetDefaults extends BaseCommand {
  static override summary = 'Print the default configuration of reset.';

  protected async execute(): Promise<CommandResult> {
    return documentsResult([resetDefaults()]);
  }
}
