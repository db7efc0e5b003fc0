import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LAUNCHER, PROGRAM_FILES } from '../commands/support/bundle.ts';

const root = join(import.meta.dirname, '..');
export const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

/** Puts the bundle into a copy of the running Node.js, as a single executable application. */
export function buildExecutable(path: string, node = process.execPath): void {
  if (process.platform !== 'linux') throw new Error('The executable is a copy of this Node.js, so build it on Linux.');
  if (!readFileSync(node).includes(FUSE)) {
    throw new Error(`${node} only launches a shared library. Use an official build of Node.js.`);
  }

  const work = mkdtempSync(join(tmpdir(), 'nodeboot-executable-'));
  const run = (program: string, ...args: string[]): unknown =>
    execFileSync(program, args, { cwd: work, stdio: 'pipe' });
  try {
    const config = {
      main: LAUNCHER,
      assets: Object.fromEntries(PROGRAM_FILES.map((name) => [name, name])),
      output: 'blob',
      disableExperimentalSEAWarning: true,
    };
    for (const name of PROGRAM_FILES) copyFileSync(join(root, 'dist', name), join(work, name));
    writeFileSync(join(work, 'config.json'), JSON.stringify(config));
    run(process.execPath, '--experimental-sea-config', 'config.json');

    copyFileSync(node, path);
    chmodSync(path, 0o755);
    run(join(root, 'node_modules/.bin/postject'), path, 'NODE_SEA_BLOB', 'blob', '--sentinel-fuse', FUSE);
  } finally {
    rmSync(work, { recursive: true });
  }
}
