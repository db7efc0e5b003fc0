// The fixtures are what released versions wrote. They are never edited: a new format adds its own.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { JOURNAL_FILE } from '../../../src/model/paths.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { fakeHost } from '../support/fake-host.ts';

const fixtures = join(import.meta.dirname, 'fixtures');

test.each(readdirSync(fixtures))('%s opens whole, and loses nothing when it is saved again', async (name) => {
  const text = readFileSync(join(fixtures, name), 'utf8');
  const { files } = fakeHost({ files: { [JOURNAL_FILE]: text } });
  const journal = await openJournal(files);
  expect(journal.condition).toBe('whole');
  await journal.record((data) => (data.initSystem = 'runit'));
  expect(JSON.parse((await files.read(JOURNAL_FILE))!)).toEqual({ ...JSON.parse(text), initSystem: 'runit' });
});

test('a journal whose change lacks its settings is damaged', async () => {
  const text = JSON.stringify({ formatVersion: 1, files: [], change: { command: 'upgrade' } });
  expect((await openJournal(fakeHost({ files: { [JOURNAL_FILE]: text } }).files)).condition).toBe('damaged');
});

test('keys that this release does not know are kept, at any depth', async () => {
  const stored = { formatVersion: 1, later: { a: 1 }, files: [{ path: '/a', later: true }] };
  const { files } = fakeHost({ files: { [JOURNAL_FILE]: JSON.stringify(stored) } });
  await (await openJournal(files)).record();
  expect(JSON.parse((await files.read(JOURNAL_FILE))!)).toEqual(stored);
});
