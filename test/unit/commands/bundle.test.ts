import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';

/** Each load has its own process, since V8 also caches what it has compiled in memory. */
function load(source: string, cache = '') {
  const script = `import { loadBundle } from './commands/support/bundle.ts';
    const [source, cache] = process.argv.slice(1);
    const { exports, makeCodeCache } = loadBundle('/', Buffer.from(source), Buffer.from(cache, 'base64'));
    console.log(JSON.stringify({ value: exports.value(), cache: makeCodeCache().toString('base64') }));`;
  const argv = ['--import', 'tsx', '--input-type=module', '-e', script, source, cache];
  return JSON.parse(execFileSync(process.execPath, argv, { encoding: 'utf8' }));
}

test('a changed bundle of the same length does not run the cached code', () => {
  const source = (value: string) => `module.exports.value = () => "${value}";`;
  const { cache } = load(source('old'));
  expect(load(source('old'), cache).value).toBe('old');
  expect(load(source('new'), cache).value).toBe('new');
});
