import { CommandHelp, Help, type Command, type Interfaces } from '@oclif/core';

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
  #stream: NodeJS.WritableStream = process.stdout;

  /** The page of a command, of a group of commands, or with an empty id of the program. */
  async show(id: string, stream: NodeJS.WritableStream): Promise<void> {
    this.#stream = stream;
    await this.showHelp(id ? id.split(':') : []);
  }

  /** A command that has subcommands is a topic too, and oclif would list it as both. */
  protected override get sortedTopics(): Interfaces.Topic[] {
    return super.sortedTopics.filter(({ name }) => !this.config.findCommand(name));
  }

  /** Help texts mark code with backticks, for docs/commands.md. */
  protected override log(...texts: string[]): void {
    this.#stream.write(`${texts.join(' ').replaceAll('`', '"')}\n`);
  }
}
