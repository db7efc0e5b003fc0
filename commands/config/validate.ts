import { Flags } from '@oclif/core';
import { validateFile } from '../../src/config/validate.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';

export default class Validate extends BaseCommand {
  static override summary = 'Check a configuration file, and report all its problems.';
  static override description = 'It checks only the file, not this host, so it runs anywhere and does not need root.';
  static override flags = {
    config: Flags.string({ required: true, helpValue: 'FILE', summary: 'The file, or - for standard input.' }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Validate);
    const { documents, findings } = await validateFile(session.host, flags.config);
    findings.forEach(session.report);
    return { text: 'ok', fields: { kinds: documents.kinds } };
  }
}
