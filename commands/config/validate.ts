import { Flags } from '@oclif/core';
import { validateFile } from '../../src/config/validate.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';

export default class Validate extends BaseCommand {
  static override summary = 'Check a configuration file, and report all its problems.';
  static override description = 'It judges the file and not this host, so it runs anywhere and needs no root.';
  static override flags = {
    config: Flags.string({ required: true, helpValue: 'FILE', summary: 'The file, or - for standard input.' }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Validate);
    const { documents, findings } = await validateFile(session.host, flags.config);
    for (const finding of findings) session.report(finding);
    return { text: 'ok', fields: { kinds: documents.kinds } };
  }
}
