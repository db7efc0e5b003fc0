import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FINDINGS } from '../../../src/model/findings/catalog.ts';

test('each finding id is kebab-case, and is defined once', async () => {
  const folder = new URL('../../../src/model/findings/', import.meta.url);
  const files = readdirSync(folder).filter((name) => name !== 'catalog.ts');
  const modules = await Promise.all(files.map((name) => import(new URL(name, folder).href)));
  const ids = modules.flatMap((module) => Object.values<object>(module).flatMap(Object.keys));
  expect(ids.toSorted()).toEqual(Object.keys(FINDINGS).toSorted());
  for (const id of ids) expect(id).toMatch(/^[a-z0-9]+(-[a-z0-9]+)*$/);
});
