import { generateToken } from '../../src/kube/tokens.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';

export default class TokenGenerate extends BaseCommand {
  static override summary = 'Print a random bootstrap token, without creating it in a cluster.';

  protected async execute(): Promise<CommandResult> {
    const token = generateToken();
    return { text: token, fields: { token } };
  }
}
