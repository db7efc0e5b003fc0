import { Args } from '@oclif/core';
import { FORMATS } from '../src/output/format.ts';
import type { CommandResult } from '../src/state/session.ts';
import { bashCompletion, zshCompletion, type Completion } from '../templates/completion.ts';
import { BaseCommand } from './support/command.ts';
import { outputFlags } from './support/output-flag.ts';

const SHELLS = { bash: bashCompletion, zsh: zshCompletion };

export default class CompletionScript extends BaseCommand {
  static override summary = "Print a shell's completion script.";
  static override examples = [
    'source <(nodeboot completion bash)',
    'nodeboot completion zsh > "${fpath[1]}/_nodeboot"',
  ];
  static override args = {
    shell: Args.string({ required: true, options: Object.keys(SHELLS), ignoreStdin: true, description: 'The shell.' }),
  };

  protected async execute(): Promise<CommandResult> {
    const { args } = await this.parse(CompletionScript);
    const script = SHELLS[args.shell as keyof typeof SHELLS](this.#completions());
    return { text: script, fields: { script } };
  }

  /** One for the program itself, for each command, and for each group above a command. */
  #completions(): Completion[] {
    const commands = new Map(this.config.commands.filter(({ hidden }) => !hidden).map((one) => [one.id, one]));
    const ids = [...commands.keys()].map((id) => id.split(':'));
    const prefixes = ids.flatMap((words) => words.map((_word, index) => words.slice(0, index + 1).join(':')));
    const all = [...new Set(['', ...prefixes])].toSorted();
    const summaryOf = (id: string): string => commands.get(id)?.summary ?? this.config.findTopic(id)?.description ?? '';
    return all.map((id) => ({
      path: id.replaceAll(':', ' '),
      words: [
        ...all
          .filter((other) => other !== '' && other.replace(/:?[^:]+$/, '') === id)
          .map((child) => ({ name: child.replace(/.*:/, ''), summary: summaryOf(child) })),
        ...Object.values(commands.get(id)?.args ?? {}).flatMap(({ options = [] }) =>
          options.map((name) => ({ name, summary: '' })),
        ),
      ],
      flags: [
        ...Object.entries(commands.get(id)?.flags ?? {})
          .filter(([, flag]) => !flag.hidden)
          .map(([name, flag]) => ({
            name: `--${name}`,
            short: flag.char && `-${flag.char}`,
            summary: flag.summary ?? flag.description ?? '',
            values:
              flag.type === 'option'
                ? [...(flag.options ?? (flag.helpValue === outputFlags.output.helpValue ? FORMATS : []))]
                : undefined,
          })),
        { name: '--help', summary: 'Show help.' },
      ],
    }));
  }
}
