import { Flags } from '@oclif/core';
import { initDefaults } from '../../../src/config/examples.ts';
import { COMPONENT_KINDS } from '../../../src/config/schema/kinds.ts';
import type { CommandResult, Session } from '../../../src/state/session.ts';
import { BaseCommand } from '../../support/command.ts';
import { documentsResult } from '../../support/documents-result.ts';

export default class InitDefaults extends BaseCommand {
  static override summary = 'Print the default configuration of init.';
  static override description = 'The address and the node name are examples: replace or remove them.';
  static override flags = {
    'component-configs': Flags.option({ options: COMPONENT_KINDS, multiple: true })({
      delimiter: ',',
      summary: 'Print these documents as well.',
    }),
  };

  protected async execute({ host }: Session): Promise<CommandResult> {
    const { flags } = await this.parse(InitDefaults);
    return documentsResult(await initDefaults(host, flags['component-configs']));
  }
}
