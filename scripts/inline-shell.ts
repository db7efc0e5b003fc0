import type { Plugin } from 'esbuild';
import { SHELL_SOURCES } from '../templates/shell/sources.ts';

/** Puts the text of the files in templates/shell into a bundle. */
export const inlineShell: Plugin = {
  name: 'inline-shell',
  setup(bundler) {
    bundler.onLoad({ filter: /templates[/\\]shell[/\\]sources\.ts$/ }, () => ({
      contents: `export const SHELL_SOURCES = ${JSON.stringify(SHELL_SOURCES)};`,
    }));
  },
};
