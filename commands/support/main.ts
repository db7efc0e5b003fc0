import './placeholder-env.ts';
import { Config, Errors, Plugin, run, type Command, type Interfaces } from '@oclif/core';
import { commands } from 'nodeboot:commands';
import { description, name, version } from '../../package.json';
import { asksForHelp, HelpPages } from './help.ts';
import { hideSecretArguments } from './process-title.ts';
import { withCheckedOutput } from './standard-output.ts';
import { TOPICS } from './topics.ts';

const pjson: Interfaces.PJSON = {
  name,
  version,
  description,
  oclif: { bin: name, topicSeparator: ' ', additionalHelpFlags: ['-h'], topics: TOPICS },
};

/** The commands that the build bundled. Nothing is looked up on disk, so the single executable works the same. */
class BundledPlugin extends Plugin {
  override async load(): Promise<void> {
    await super.load();
    this.commands = commands.map(({ cached, load }) => ({
      ...cached,
      load: async (): Promise<Command.Class> => Object.assign(await load(), { id: cached.id, plugin: this }),
    }));
  }
}

async function loadConfig(): Promise<Config> {
  const plugin = new BundledPlugin({ root: '/', isRoot: true, ignoreManifest: true, pjson });
  await plugin.load();
  return Config.load({ root: '/', pjson, plugins: new Map([[name, plugin]]) });
}

/** For the build, so that the code cache covers every command. */
export async function loadEveryCommand(): Promise<void> {
  await Promise.all(commands.map(({ load }) => load()));
}

/** Resolves to the exit status. */
export function main(argv: string[]): Promise<number> {
  hideSecretArguments(argv);
  return withCheckedOutput(() => runCommand(argv));
}

async function runCommand(argv: string[]): Promise<number> {
  const config = await loadConfig();
  try {
    const words = argv[0] === 'help' ? [...argv.slice(1), '--help'] : argv;
    if (words[0] === '--version' || !asksForHelp(words, config)) return Number((await run(words, config)) ?? 0);
    // oclif takes a help class only as a file on disk.
    await new HelpPages(config).showHelp(words);
    return 0;
  } catch (error) {
    // Each command handles its own errors, so this one is a command that does not exist.
    if (!(error instanceof Errors.CLIError)) throw error;
    const { UnknownCommand } = await import('./unknown-command.ts');
    return new UnknownCommand(argv, config).run();
  }
}
