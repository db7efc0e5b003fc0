import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { LAYERS } from '../../../scripts/layers.ts';

const root = join(import.meta.dirname, '../../..');
const markdownIn = (directory: string, recursive: boolean): string[] =>
  readdirSync(join(root, directory), { recursive, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(directory, name));
const pages = [...markdownIn('.', false), ...markdownIn('docs', true), ...markdownIn('test', true)];

const prose = (page: string): string => readFileSync(join(root, page), 'utf8').replaceAll(/^ *```[^]*?^ *```/gm, '');

/** The anchors that GitHub gives to a page's headings. */
function anchors(page: string): string[] {
  return [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test.each(pages)('every relative link and anchor in %s resolves', (page) => {
  const links = [...prose(page).matchAll(/\]\((?![a-z]+:)([^)]+)\)/g)].map(([, link]) => link!);
  const broken = links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(root, target)) || (anchor !== undefined && !anchors(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README links to every page of the docs', () => {
  const readme = prose('README.md');
  expect(markdownIn('docs', true).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});

test.each(['docs/architecture.md', 'CONTRIBUTING.md'])('every path of the source that %s names exists', (page) => {
  const paths = [...prose(page).matchAll(/`((?:src|phases|commands|templates|scripts|test)\/[a-z\d/.-]*)`/g)];
  expect(paths.length).toBeGreaterThan(5);
  expect(paths.map(([, path]) => path!).filter((path) => !existsSync(join(root, path)))).toEqual([]);
});

test("the architecture page lists the folders in the linter's order", () => {
  expect([...prose('docs/architecture.md').matchAll(/^\| `(.+?)`/gm)].map(([, folder]) => folder)).toEqual(LAYERS);
});
