// Runs what every start runs, and keeps the compiled code. It prints a page of help, so the build gives it a process.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUNDLE, CODE_CACHE, loadBundle } from '../commands/support/bundle.ts';

const dist = join(import.meta.dirname, '../dist');
const { exports, makeCodeCache } = loadBundle(dist, readFileSync(join(dist, BUNDLE)));

await exports.main(['--help']);
await exports.main(['config', 'print', 'join-defaults']);
await exports.loadEveryCommand();
writeFileSync(join(dist, CODE_CACHE), makeCodeCache());
