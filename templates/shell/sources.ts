// A bundle has no such folder to read, so scripts/inline-shell.ts replaces this module with its value.
// oxlint-disable-next-line no-restricted-imports -- These are nodeboot's own sources, not files of the host.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The text of each shell file in this folder, by name. */
export const SHELL_SOURCES: Record<string, string> = Object.fromEntries(
  readdirSync(import.meta.dirname)
    .filter((name) => /\.(sh|bash|zsh)$/.test(name))
    .toSorted()
    .map((name) => [name, readFileSync(join(import.meta.dirname, name), 'utf8')]),
);
