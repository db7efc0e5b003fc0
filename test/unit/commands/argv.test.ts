import { Flags } from '@oclif/core';
import { expect, test } from 'vitest';
import { earlyFlags, normalise } from '../../../commands/support/argv.ts';

const flags = {
  force: Flags.boolean({ char: 'f' }),
  'upload-certs': Flags.boolean({ allowNo: true }),
  description: Flags.string(),
  v: Flags.integer({ char: 'v' }),
};

test.for([
  ['--force=true', '--force'],
  ['--force=T', '--force'],
  ['-f=1', '--force'],
  ['--force=false', ''],
  ['--upload-certs=0', '--no-upload-certs'],
  ['-v=5', '--v=5'],
  ['--description=false', '--description=false'],
  ['--description=a=b\nc', '--description=a=b\nc'],
  ['--description=', '--description='],
  ['--description force=true', '--description force=true'],
  // These are left for the parser to refuse.
  ['--force=perhaps', '--force=perhaps'],
  ['--unknown=true', '--unknown=true'],
  ['-force=true', '-force=true'],
])('%j is given to the parser as %j', ([given = '', expected]) => {
  expect(normalise(given.split(' '), flags).join(' ')).toBe(expected);
});

test.for([['-v', '5'], ['-v5'], ['-v=5'], ['--v', '5'], ['--v=5']])('%s %s sets the verbosity', (words) => {
  expect(earlyFlags(['init', ...words, '--json'])).toEqual({ json: true, verbosity: 5 });
});

test('a value that merely mentions a flag sets nothing', () => {
  expect(earlyFlags(['--description', 'made with -v 5 and --json'])).toEqual({ json: false, verbosity: 0 });
});
