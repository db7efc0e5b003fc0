import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { MIGRATED, migrateFile } from '../../src/config/migrate.ts';
import { checkOutputFile } from '../../src/host/output-file.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { documentsResult } from '../support/documents-result.ts';
import { overwriteFlag } from '../support/flags.ts';

export default class Migrate extends BaseCommand {
  static override summary = 'Rewrite a configuration file in v1beta4.';
  static override description =
    'Values in the wrong form are corrected. Defaults are not filled in, and comments are not kept.';
  static override flags = {
    'old-config': Flags.string({ required: true, helpValue: 'FILE', summary: 'The file, or - for standard input.' }),
    'new-config': Flags.string({ helpValue: 'FILE', summary: 'Where to write. By default, standard output.' }),
    force: { ...overwriteFlag.force, dependsOn: ['new-config'] },
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Migrate);
    const { host } = session;
    const { documents, findings } = await migrateFile(host, flags['old-config']);
    findings.forEach(session.report);
    const result = documentsResult(documents);
    const target = flags['new-config'];
    if (!target || ['-', '/dev/stdout'].includes(target)) return result;
    const path = resolve(host.machine.workingDirectory, target);
    const isInPlace = path === resolve(host.machine.workingDirectory, flags['old-config']);
    await checkOutputFile(host.files, path, MIGRATED, flags.force || isInPlace);
    // It may hold tokens.
    await host.files.writeAsCaller(path, result.text, 0o600);
    return { changed: true, fields: { path } };
  }
}
