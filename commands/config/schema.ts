import { configurationSchema } from '../../src/config/schema/json-schema.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';

export default class Schema extends BaseCommand {
  static override summary = 'Print the JSON Schema of configuration files, for editors.';

  protected async execute(): Promise<CommandResult> {
    const schema = configurationSchema();
    return { text: JSON.stringify(schema, null, 2), fields: { schema } };
  }
}
