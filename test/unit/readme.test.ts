import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const root = join(import.meta.dirname, '../..');
const read = (path: string) => readFileSync(join(root, path), 'utf8');

test('each row of the table against kubeadm has its test', () => {
  const section = read('README.md')
    .split(/^## /m)
    .find((text) => text.startsWith('Against kubeadm'))!;
  const rows = [...section.matchAll(/^\| (.+?) +\|/gm)].slice(2).map(([, when]) => when);
  const tests = [...read('test/e2e/versus-kubeadm.full.test.ts').matchAll(/^test\('(.+)', /gm)].map(([, name]) => name);
  expect(new Set(rows)).toEqual(new Set(tests));
});
