import type { Config } from '@oclif/core';
import { closest } from 'fastest-levenshtein';
import { invalid } from '../../src/model/failure.ts';
import { advice, inspect } from '../../src/model/remedy.ts';
import { PROGRAM } from './called-as.ts';
import type { CommandLine } from './command-line.ts';
import { BaseCommand } from './command.ts';

/** Reports a command that is unknown or missing in the same way as any other usage error. */
export class UnknownCommand extends BaseCommand {
  readonly #line: CommandLine;

  constructor(line: CommandLine, config: Config) {
    super(line.argv, config);
    this.#line = line;
  }

  override async parse(): Promise<never> {
    return this.execute();
  }

  protected async execute(): Promise<never> {
    const { id, nextWord, errors } = this.#line;
    const group = id.split(':').filter(Boolean);
    const help = inspect('nodeboot', ...group, '--help');
    // Any other word may be a secret that was meant for a flag.
    if (!/^[a-z][\w:-]{0,30}$/i.test(nextWord)) {
      const cause = `"${[PROGRAM, ...group].join(' ')}" needs a command${errors.length > 0 ? ', which has to come before its own flags' : ''}.`;
      throw invalid('usage', cause, { remedies: [help] });
    }
    const words = [...group, nextWord].join(' ');
    const names = this.config.commands.flatMap(({ id: other, hidden }) => (hidden ? [] : other.replaceAll(':', ' ')));
    throw invalid('usage', `There is no command "${words}".`, {
      remedies: [advice(`The nearest is "${PROGRAM} ${closest(words, names)}".`), help],
    });
  }
}
