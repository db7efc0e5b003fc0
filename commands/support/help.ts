import { CommandHelp, Help, type Command, type Interfaces } from '@oclif/core';
import { getHelpFlagAdditions, normalizeArgv } from '@oclif/core/help';

class CommandPage extends CommandHelp {
  /** oclif would repeat every flag here. */
  protected override defaultUsage(): string {
    const args = Object.values(this.command.args).filter(({ hidden }) => !hidden);
    const more = this.command.strict === false ? '...' : '';
    return [this.command.id, ...args.map((arg) => this.arg(arg) + more), '[FLAGS]'].join(' ');
  }

  /** oclif adds dots to a repeatable flag, even if its value ends in dots. */
  protected override flagHelpLabel(flag: Command.Flag.Any, showOptions?: boolean): string {
    return super.flagHelpLabel(flag, showOptions).replace('......', '...');
  }

  protected override sections(): ReturnType<CommandHelp['sections']> {
    return [...super.sections(), { header: 'PHASES', generate: () => this.phases() }];
  }

  /** In the order in which they run, and named as --skip-phases takes them. */
  private phases(): string | undefined {
    const prefix = `${this.command.id.replaceAll(' ', ':')}:phase:`;
    const phases = this.config.commands.filter(({ id }) => id.startsWith(prefix) && !id.endsWith(':all'));
    if (phases.length === 0) return undefined;
    const rows = phases.map(({ id, summary }) => [id.slice(prefix.length).replaceAll(':', '/'), summary]);
    return this.renderList(rows, { indentation: 2 });
  }
}

export class HelpPages extends Help {
  protected override CommandHelpClass = CommandPage;

  /** A command that has subcommands is a topic too, and oclif would list it as both. */
  protected override get sortedTopics(): Interfaces.Topic[] {
    return super.sortedTopics.filter(({ name }) => !this.config.findCommand(name));
  }

  /** Help texts mark code with backticks, for docs/commands.md. */
  protected override log(...texts: string[]): void {
    super.log(...texts.map((text) => text.replaceAll('`', '"')));
  }
}

/** Whether a command line is empty, has a help flag, or names a topic and no command. */
export function asksForHelp(argv: string[], config: Interfaces.Config): boolean {
  const [id] = normalizeArgv(config, argv);
  if (id === undefined) return true;
  const words = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
  if (getHelpFlagAdditions(config).some((flag) => words.includes(flag))) return true;
  return !config.findCommand(id) && config.findTopic(id) !== undefined;
}
