// How this checkout's code gets onto hosts.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { inlineShell } from '../../scripts/inline-shell.ts';
import { store } from './cache.ts';
import { checkout } from './machine.ts';
import type { Bind } from './spec.ts';

export const storeBind: Bind = { from: store, to: store };
export const nodeBind: Bind = { from: process.execPath, to: '/usr/local/bin/node' };
export const checkoutBind: Bind = { from: checkout, to: '/opt/nodeboot' };

export async function buildIfStale(): Promise<void> {
  const inCheckout = execa({ cwd: checkout });
  if (existsSync(join(checkout, 'dist'))) {
    const sources = ['commands', 'phases', 'src', 'templates', 'scripts', 'package.json'];
    const { stdout } = await inCheckout({ reject: false })`find ${sources} -newer dist`;
    if (stdout === '') return;
  }
  await inCheckout`npm run --silent build`;
}

/** A TypeScript file and all that it imports, as one ES module. */
export async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: checkout,
    entryPoints: [entry],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'esm',
    plugins: [inlineShell],
    banner: { js: `const require = process.getBuiltinModule('module').createRequire(import.meta.url);` },
  });
  return outputFiles.map((file) => file.text).join('');
}
