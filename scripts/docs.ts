// Writes the pages under docs/ that are made from the code: npm run docs
import { writeFileSync } from 'node:fs';
import { generatedPages } from './docs/pages.ts';

for (const { path, text } of await generatedPages()) writeFileSync(path, text);
