import { expect, test } from 'vitest';
import { installedFiles } from '../../../src/state/installed-files.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { fakeHost } from '../support/fake-host.ts';

test('what was replaced comes back in a later run, as it first was', async () => {
  const { files } = fakeHost({
    files: { '/etc/theirs': 'original', '/lib/unit': 'packaged' },
    links: { '/etc/link': '/lib/unit' },
  });
  const paths = ['/etc/theirs', '/etc/link', '/etc/new'];
  const reopen = async () => installedFiles(files, await openJournal(files));
  for (const content of ['first', 'second'])
    for (const path of paths) await (await reopen()).install(path, content, 0o755);
  expect(await Promise.all([...paths, '/lib/unit'].map((path) => files.read(path)))).toEqual([
    'second',
    'second',
    'second',
    'packaged',
  ]);

  for (const path of paths) expect(await (await reopen()).uninstall(path)).toBe(true);
  expect([await files.read('/etc/theirs'), (await files.stat('/etc/theirs'))?.mode]).toEqual(['original', 0o644]);
  expect([await files.readLink('/etc/link'), await files.exists('/etc/new')]).toEqual(['/lib/unit', false]);
  expect(await (await reopen()).uninstall('/lib/unit')).toBe(false);
});

test('an installed file that was edited is copied before it is overwritten or removed', async () => {
  const { files } = fakeHost();
  const installed = installedFiles(files, await openJournal(files));
  const copy = '/var/lib/nodeboot/edited/etc/unit';
  for (const content of ['first', 'second']) await installed.install('/etc/unit', content, 0o644);
  expect(await files.exists(copy)).toBe(false);

  await files.write('/etc/unit', 'one edit', 0o644);
  expect(await installed.install('/etc/unit', 'third', 0o644)).toEqual({ changed: true, copy });
  await files.write('/etc/unit', 'another', 0o644);
  await installed.uninstall('/etc/unit');
  const left = await Promise.all(['/etc/unit', copy, `${copy}.1`].map((path) => files.read(path)));
  expect(left).toEqual([undefined, 'one edit', 'another']);
});
