import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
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

test('each link in the docs leads to a file', () => {
  const pages = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)];
  const links = pages
    .filter((page) => page.endsWith('.md'))
    .flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(dirname(page), target!)),
    );
  expect(links.filter((path) => !existsSync(join(root, path)))).toEqual([]);
});
