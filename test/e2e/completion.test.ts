import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkout, installMissing } from '../lab/machine.ts';

let folder: string;

beforeAll(async () => {
  await installMissing({ zsh: 'zsh' });
  folder = await mkdtemp(join(tmpdir(), 'completion-'));
  await writeFile(join(folder, 'cluster.yaml'), '');
  for (const [shell, file] of [
    ['bash', 'nodeboot.bash'],
    ['zsh', '_nodeboot'],
  ]) {
    await execa({ stdout: { file: join(folder, file) } })`node ${checkout}/bin/nodeboot.js completion ${shell}`;
  }
});
afterAll(() => rm(folder, { recursive: true, force: true }));

const SHELLS = {
  bash: ['bash --norc -i', 'source ./nodeboot.bash'],
  'zsh, sourced': ['zsh -f -i', 'autoload compinit; compinit -u -D; source ./_nodeboot'],
  'zsh, from fpath': ['zsh -f -i', 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'],
};

const COMPLETED = {
  'conf\tim\tli\t': 'config images list',
  'config images list --kubernetes-v\tv1': 'config images list --kubernetes-version v1',
  'config images list -o y\t': 'config images list -o yaml',
  'config images list --output=j\t': 'config images list --output=json',
  'config validate --config cl\t': 'config validate --config cluster.yaml',
  'config validate --json --config=cl\t': 'config validate --json --config=cluster.yaml',
  'completion z\t': 'completion zsh',
};

/** Types each line at a real prompt, on a terminal that zsh's zpty provides, and waits until it has been run. */
const TYPIST = `
zmodload zsh/zpty
zpty shell $1
shift
for line; do
  zpty -w shell $line
  zpty -r shell output '*ran<*>*' && print -r -- $output
done
zpty -d shell`;

describe.each(Object.entries(SHELLS))('%s', (_name, [shell, setUp]) => {
  test('Tab completes commands, flags, their values and files', async () => {
    const lines = [`nodeboot() { printf 'ran\\74%s>\\n' "$*"; }; ${setUp}; nodeboot`];
    lines.push(...Object.keys(COMPLETED).map((keys) => `nodeboot ${keys}`));
    const options = { cwd: folder, env: { TERM: 'xterm', HOME: folder }, timeout: 60_000 };
    const { stdout } = await execa('zsh', ['-fc', TYPIST, 'typist', shell, ...lines], options);
    expect([...stdout.matchAll(/ran<(.+)>/g)].map(([, words]) => words)).toEqual(Object.values(COMPLETED));
  });
});
