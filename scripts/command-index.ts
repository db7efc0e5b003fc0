import { Plugin, settings, type Command } from '@oclif/core';
import { register } from 'tsx/esm/api';
import manifest from '../package.json' with { type: 'json' };
import { commandFiles } from './command-files.ts';

/** Every command as oclif's manifest describes it, which is all that its help needs. */
export async function indexCommands(): Promise<Command.Cached[]> {
  const plugin = new Plugin({
    root: import.meta.dirname,
    isRoot: true,
    ignoreManifest: true,
    errorOnManifestCreate: true,
    pjson: {
      name: manifest.name,
      version: manifest.version,
      oclif: { commands: { strategy: 'explicit', target: './all-commands.ts' } },
    },
  });
  // oclif imports the target through Node.js, which under vitest has no loader for TypeScript.
  settings.enableAutoTranspile = false;
  const unregister = register();
  await plugin.load().finally(unregister);
  return Object.values(plugin.manifest.commands);
}

/** The source of `nodeboot:commands`, with which help loads no command and a run loads one. */
export function indexModule(index: Command.Cached[]): string {
  const files = commandFiles();
  const loaders = index.map(({ id }) => {
    const [fileId = '', file] = files.findLast(([prefix]) => `${id}:`.startsWith(`${prefix}:`)) ?? [];
    const member = id === fileId ? '' : `[${JSON.stringify(id.slice(fileId.length + 1))}]`;
    return `() => import(${JSON.stringify(file)}).then((module) => module.default${member})`;
  });
  // Hundreds of phases share their flags, and listing each once makes this a tenth of the size.
  const flags = [...new Set(index.flatMap((one) => Object.values(one.flags).map((flag) => JSON.stringify(flag))))];
  const numbered = index.map((one) => ({
    ...one,
    flags: Object.values(one.flags).map((flag) => flags.indexOf(JSON.stringify(flag))),
  }));
  // V8 reads this much data several times faster as JSON than as source.
  return `const loaders = [${loaders.join(',\n')}];
const flags = JSON.parse(${JSON.stringify(`[${flags.join()}]`)});
export const commands = JSON.parse(${JSON.stringify(JSON.stringify(numbered))}).map((one, at) => ({
  cached: { ...one, flags: Object.fromEntries(one.flags.map((number) => [flags[number].name, flags[number]])) },
  load: loaders[at],
}));`;
}
