import { SHELL_SOURCES } from './sources.ts';

/** ShellCheck refuses a literal carriage return, and editors lose it. */
const CHARACTERS = { TAB_AND_CR: '\t\r' };

/**
 * A shell file of this folder, made ready for a host. `@NAME@` becomes a value, which the caller quotes, and a line
 * `. ./FILE` becomes that file. Comments that start with `##` and ShellCheck's directives are dropped.
 */
export function renderShell(file: string, values: Record<string, string> = {}): string {
  const all = { ...CHARACTERS, ...values };
  return expand(file).replace(/@([A-Z_]+)@/g, (_match, name: string) => lookUp(all, name));
}

function expand(file: string): string {
  return lookUp(SHELL_SOURCES, file)
    .replace(/^ *(##|# shellcheck ).*\n/gm, '')
    .replace(/^\. \.\/(\S+)\n/gm, (_line, included: string) => expand(included));
}

function lookUp(table: Record<string, string>, name: string): string {
  const text = table[name];
  if (text === undefined) throw new Error(`A shell template needs ${name}.`);
  return text;
}
