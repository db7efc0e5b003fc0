import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Command } from '@oclif/core';

export interface IndexedCommand {
  file: string;
  /** The key under which a file that exports several commands holds this one. */
  member?: string;
  cached: Command.Cached;
}

type Exported = Command.Class | Record<string, Command.Class>;

const COMMANDS_DIR = join(import.meta.dirname, '../commands');
const require = createRequire(import.meta.url);
// oclif keeps this function, with which it writes its own manifests, out of its exports.
const { cacheCommand } = require(join(dirname(require.resolve('@oclif/core')), 'util/cache-command.js')) as {
  cacheCommand: (command: Command.Class) => Promise<Command.Cached>;
};

/**
 * Every command with all that its help needs. `commands/a/b.ts` exports the class of `nodeboot a b`, or a record of
 * classes whose keys continue that id, as for the phases of a workflow.
 */
export async function indexCommands(): Promise<IndexedCommand[]> {
  const names = readdirSync(COMMANDS_DIR, { recursive: true, encoding: 'utf8' }).toSorted();
  const index: IndexedCommand[] = [];
  for (const name of names.filter((path) => path.endsWith('.ts') && !path.startsWith('support/'))) {
    const file = join(COMMANDS_DIR, name);
    const id = name.replace(/\.ts$/, '').replaceAll('/', ':');
    const { default: exported } = (await import(file)) as { default: Exported };
    const members = typeof exported === 'function' ? [[undefined, exported] as const] : Object.entries(exported);
    for (const [member, command] of members) {
      index.push({ file, member, cached: { ...(await cacheCommand(command)), id: member ? `${id}:${member}` : id } });
    }
  }
  return index;
}

/** The source of `nodeboot:commands`, with which help loads no command and a run loads one. */
export function indexModule(index: IndexedCommand[]): string {
  const loaders = index.map(({ file, member }) => {
    const picked = `module.default${member ? `[${JSON.stringify(member)}]` : ''}`;
    return `() => import(${JSON.stringify(file)}).then((module) => ${picked})`;
  });
  // V8 reads this much data several times faster as JSON than as source.
  const json = JSON.stringify(index.map(({ cached }) => cached));
  return `const loaders = [${loaders.join(',\n')}];
export const commands = JSON.parse(${JSON.stringify(json)}).map((cached, at) => ({ cached, load: loaders[at] }));`;
}
