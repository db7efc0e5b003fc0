import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { LAYERS } from '../../../scripts/layers.ts';

const root = join(import.meta.dirname, '../../..');

/** A project with the lint scripts and these files. */
function project(files: Record<string, string>) {
  const cwd = mkdtempSync(join(tmpdir(), 'nodeboot-layers-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const path of ['package.json', 'scripts/layers.ts', 'scripts/lint-config.ts']) {
    cpSync(join(root, path), join(cwd, path));
  }
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  return (program: string, ...args: string[]) =>
    execaSync(join(root, 'node_modules/.bin', program), args, { cwd, reject: false });
}

test.each([
  ['a type import', (path: string) => `export type { A } from '${path}';\n`],
  ['a dynamic import', (path: string) => `export const a = import('${path}');\n`],
])('the linter refuses %s from each later folder, and from no earlier one', (_kind, source) => {
  const pairs = LAYERS.flatMap((from, at) =>
    LAYERS.flatMap((to, other) => {
      const isRefused = other > at || (from === 'phases' && to === 'src/output');
      return from === to
        ? []
        : { path: `${from}/to-${other}.ts`, text: source(`${relative(from, to)}/a.ts`), isRefused };
    }),
  );
  const run = project(Object.fromEntries(pairs.map(({ path, text }) => [path, text])));
  run('tsx', 'scripts/lint-config.ts');
  const refused = JSON.parse(run('oxlint', '--format=json').stdout).diagnostics.map(({ filename }) => filename);
  expect(new Set(refused)).toEqual(new Set(pairs.filter(({ isRefused }) => isRefused).map(({ path }) => path)));
});

test('a new folder of src has to be given a place', () => {
  const run = project({ 'src/new/a.ts': '' });
  expect(run('tsx', 'scripts/lint-config.ts').stderr).toContain('Give src/new its place');
});
