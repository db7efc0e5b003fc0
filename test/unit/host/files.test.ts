import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Files } from '../../../src/host/files.ts';
import { OverlayDisk } from '../../../src/host/preview/overlay-disk.ts';
import { realDisk } from '../../../src/host/real/disk.ts';
import { fakeHost } from '../support/fake-host.ts';

function scratch() {
  const directory = mkdtempSync(`${tmpdir()}/nodeboot-`);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

test('a file gets its mode whatever the umask, and a link to it stays a link', async () => {
  const [root, files] = [scratch(), new Files(realDisk)];
  await files.write(`${root}/a/b/file`, 'one', 0o666);
  symlinkSync('a/b/file', `${root}/link`);
  expect(await files.ensure(`${root}/link`, 'two', 0o666)).toBe(true);
  expect(await files.ensure(`${root}/link`, 'two', 0o666)).toBe(false);
  expect([readFileSync(`${root}/a/b/file`, 'utf8'), statSync(`${root}/a/b/file`).mode & 0o777]).toEqual(['two', 0o666]);
});

test('a write that fails leaves the old file and no other', async () => {
  const [root, files] = [scratch(), new Files(realDisk)];
  writeFileSync(`${root}/file`, 'old');
  async function* tooMuch() {
    yield Buffer.from('new');
    throw Object.assign(new Error('full'), { code: 'ENOSPC' });
  }
  await expect(files.write(`${root}/file`, tooMuch(), 0o600)).rejects.toMatchObject({
    code: 'ENOSPC',
    path: expect.stringMatching(/\/file$/),
  });
  expect([readdirSync(root), await files.read(`${root}/file`)]).toEqual([['file'], 'old']);
});

test('removal follows no link, and does nothing where anything is mounted below', async () => {
  const mountinfo = '1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 8:1 /data /k/pods/my\\040volume rw - ext4 /dev/sda1 rw\n';
  const { files } = fakeHost({
    files: { '/proc/self/mountinfo': mountinfo, '/k/a': '', '/k/pods/my volume/data': 'precious', '/other/': '' },
    links: { '/alias': '/k', '/other/link': '/k' },
  });
  for (const attempt of [
    () => files.remove('/k'),
    () => files.empty('/alias'),
    () => files.remove('/k/pods/my volume'),
  ]) {
    await expect(attempt()).rejects.toMatchObject({ code: 'EBUSY', path: '/k/pods/my volume' });
  }
  expect(await files.remove('/other')).toBe(true);
  expect([await files.list('/k'), await files.read('/k/pods/my volume/data')]).toEqual([['a', 'pods'], 'precious']);
});

test('tail gives whole lines, and starts afresh in a rotated log', async () => {
  const { files } = fakeHost({ files: { '/log': 'one\ntwo\nthree\n' } });
  expect(await files.tail('/log', { maxBytes: 8 })).toEqual(['three']);
  expect(await files.tail('/log', { from: 4 })).toEqual(['two', 'three']);
  expect(await files.tail('/log', { from: 400 })).toEqual(['one', 'two', 'three']);
});

test.runIf(process.platform === 'linux')(
  'an overlay reads as the real disk would, and never writes to it',
  async () => {
    const path = fc.constantFrom('f', 'g', 'd/f', 'd/g', 'e/f', 'link/f');
    const change = fc.oneof(
      fc.tuple(fc.constant('ensure'), path, fc.constantFrom('x', 'y')),
      fc.tuple(fc.constant('remove'), fc.oneof(path, fc.constant('e'))),
      fc.tuple(fc.constantFrom('empty', 'move'), fc.constantFrom('d', 'e')),
    );
    const look = async (files: Files, at: string) =>
      (await files.lstat(at))?.type === 'directory'
        ? Promise.all((await files.list(at)).map(async (name) => [name, await look(files, `${at}/${name}`)]))
        : ((await files.readLink(at)) ?? files.read(at));
    const seeded = () => {
      const root = scratch();
      mkdirSync(`${root}/d`);
      for (const name of ['f', 'd/f']) writeFileSync(`${root}/${name}`, 'x');
      symlinkSync('d', `${root}/link`);
      return root;
    };
    const apply = async (files: Files, root: string, changes) => {
      for (const [index, [verb, name, content]] of changes.entries()) {
        const rest = verb === 'move' ? [`${root}/moved${index}`] : [content, 0o644];
        await files[verb](`${root}/${name}`, ...rest).catch(() => {});
      }
      return look(files, root);
    };
    const untouched = seeded();
    const before = await look(new Files(realDisk), untouched);
    await fc.assert(
      fc.asyncProperty(fc.array(change, { maxLength: 6 }), async (changes) => {
        const real = new Files({ ...realDisk, sync: async () => {} });
        expect(await apply(new Files(new OverlayDisk(realDisk)), untouched, changes)).toEqual(
          await apply(real, seeded(), changes),
        );
      }),
      { seed: 7, numRuns: 60 },
    );
    expect(await look(new Files(realDisk), untouched)).toEqual(before);
  },
);

test('a rewritten file keeps its owner, and a copy takes it along', async () => {
  const files = new Files(new OverlayDisk());
  const owner = { uid: 1000, gid: 1001 };
  await files.write('/a/key', 'one', 0o640, owner);
  await files.write('/a/key', 'two', 0o640);
  await files.copy('/a/key', '/b/key');
  expect(await files.stat('/a/key')).toMatchObject({ mode: 0o640, owner });
  expect(await files.stat('/b/key')).toMatchObject({ mode: 0o640, owner });
  expect(await files.ensure('/b/key', 'two', 0o640, { uid: 0, gid: 0 })).toBe(true);
  expect((await files.stat('/b/key'))?.owner).toEqual({ uid: 0, gid: 0 });
});
