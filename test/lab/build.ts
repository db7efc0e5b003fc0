// How this checkout's code gets onto hosts.
import { existsSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { inlineShell } from '../../scripts/inline-shell.ts';
import { store } from './cache.ts';
import { checkout } from './machine.ts';
import type { Bind } from './spec.ts';

export const storeBind: Bind = { from: store, to: store };
export const checkoutBind: Bind = { from: checkout, to: '/opt/nodeboot' };

const NODE = '/usr/local/bin/node';
/** The installation of a Node.js that finds its libraries beside itself, as conda-forge's does. */
export const sharedNode = process.config.variables.node_shared_openssl ? join(process.execPath, '../..') : undefined;
export const nodeBind: Bind = sharedNode ? { from: sharedNode, to: '/opt/node' } : { from: process.execPath, to: NODE };

/** For a disk that gets `nodeBind` and `checkoutBind`. */
export async function linkNodeboot(rootfs: string): Promise<void> {
  await symlink(`${checkoutBind.to}/bin/nodeboot.js`, join(rootfs, 'usr/local/bin/nodeboot'));
  if (sharedNode) await symlink(`${nodeBind.to}/bin/node`, join(rootfs, NODE));
}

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
