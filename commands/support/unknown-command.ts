import { closest } from 'fastest-levenshtein';
import { invalid } from '../../src/model/failure.ts';
import { advice } from '../../src/model/remedy.ts';
import { BaseCommand } from './command.ts';

/** Reports an unknown command in the same way as any other usage error. */
export class UnknownCommand extends BaseCommand {
  override async parse(): Promise<never> {
    return this.execute();
  }

  protected async execute(): Promise<never> {
    const firstFlag = this.argv.findIndex((word) => word.startsWith('-'));
    const words = (firstFlag < 0 ? this.argv : this.argv.slice(0, firstFlag)).join(' ');
    const nearest = closest(
      words,
      this.config.commandIDs.map((id) => id.replaceAll(':', ' ')),
    );
    throw invalid('usage', words ? `There is no command "${words}".` : 'The command must come before its flags.', {
      remedies: [
        ...(words ? [advice(`The nearest is "nodeboot ${nearest}".`)] : []),
        { kind: 'inspect', argv: ['nodeboot', '--help'] },
      ],
    });
  }
}
