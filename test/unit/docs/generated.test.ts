import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { generatedPages } from '../../../scripts/docs/pages.ts';

test('the pages that are made from the code are current', async () => {
  const pages = await generatedPages();
  expect(pages.map(({ path }) => basename(path))).toEqual(['commands.md', 'troubleshooting.md']);
  for (const { path, text } of pages) expect(readFileSync(path, 'utf8'), 'Run npm run docs').toBe(text);
});
