import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const COMMANDS_DIR = join(import.meta.dirname, '../commands');

/**
 * The files of commands/ by id. `commands/a/b.ts` exports the class of `nodeboot a b`, or a record of classes whose
 * keys continue that id, as for the phases of a workflow.
 */
export function commandFiles(): [id: string, file: string][] {
  return readdirSync(COMMANDS_DIR, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !name.startsWith('support/'))
    .toSorted()
    .map((name) => [name.replace(/\.ts$/, '').replaceAll('/', ':'), join(COMMANDS_DIR, name)]);
}
