import './placeholder-env.ts';
import { Config, Plugin, run, type Command, type Interfaces } from '@oclif/core';
import { commands } from 'nodeboot:commands';
import { description, name, version } from '../../package.json';
import { leaveDeletedDirectory } from '../../src/host/real/working-directory.ts';
import { readCommandLine } from './command-line.ts';
import type { BaseCommand } from './command.ts';
import { HelpPages } from './help.ts';
import { hideSecretArguments } from './process-title.ts';
import { withCheckedOutput } from './standard-output.ts';
import { TOPICS } from './topics.ts';

type CommandClass = new (argv: string[], config: Config) => BaseCommand;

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
  leaveDeletedDirectory();
  return withCheckedOutput(() => runCommand(argv));
}

async function runCommand(argv: string[]): Promise<number> {
  const config = await loadConfig();
  if (argv.join() === '--version') return Number((await run(argv, config)) ?? 0);
  const line = readCommandLine(argv, config);
  const found = config.findCommand(line.id);
  const isGroup = !found && line.nextWord === '';
  if (line.asksForHelp && (found || isGroup)) {
    await new HelpPages(config).show(line.id, process.stdout);
    return 0;
  }
  if (found) return new ((await found.load()) as unknown as CommandClass)(line.argv, config).run(line);
  if (isGroup && line.errors.length === 0) await new HelpPages(config).show(line.id, process.stderr);
  const { UnknownCommand } = await import('./unknown-command.ts');
  return new UnknownCommand(line, config).run();
}
