import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SNAPSHOT_ENTRY } from '../../../src/lifecycle/backup/format.ts';
import { packArchive } from '../../../src/lifecycle/backup/pack.ts';
import { readBackup, readEntries } from '../../../src/lifecycle/backup/read.ts';
import { fakeHost } from '../support/fake-host.ts';

/** What a released version wrote. It is never edited: a new format adds its own. */
const V1 = readFileSync(join(import.meta.dirname, 'fixtures/v1.tar.gz'));
const V2 = readFileSync(join(import.meta.dirname, 'fixtures/v2.tar.gz'));
const GZIP_HEADER_BYTES = 10;
const seeded = { seed: 20_261_225, numRuns: 150 };

const read = (content: Buffer | string) => readBackup(fakeHost({ files: { '/b': content } }), '/b');
const refusal = (id: string, cause = /./) => ({
  kind: 'refused',
  findings: [{ id, cause: expect.stringMatching(cause) }],
});
const edited = (from: string, to: string) =>
  gzipSync(Buffer.from(gunzipSync(V1).toString('latin1').replace(from, to), 'latin1'));

async function entryOf(archive: Buffer, name: string) {
  const host = fakeHost({ files: { '/b': archive } });
  for await (const { chunks } of readEntries(host, await readBackup(host, '/b'), [name])) return await buffer(chunks);
}

test('an archive of format 1 opens whole', async () => {
  const backup = await read(V1);
  expect(backup.index).toMatchObject({
    etcd: { members: [{ name: 'node1' }] },
    files: { '/etc/kubernetes/pki/ca.crt': { mode: 0o644 } },
    gaps: [],
  });
  expect(backup.texts.get('/etc/kubernetes/pki/ca.crt')).toContain('BEGIN CERTIFICATE');
  expect(String(await entryOf(V1, SNAPSHOT_ENTRY))).toBe('a stand-in for a snapshot');
});

test('an archive of format 2 opens whole', async () => {
  const backup = await read(V2);
  expect(backup.index).toMatchObject({
    etcd: { members: [{ name: 'node1' }] },
    files: { '/srv/secret/key': { mode: 0o640, owner: { uid: 12, gid: 34 } } },
    directories: { '/srv/secret': { mode: 0o700, owner: { uid: 12, gid: 34 } } },
    links: { '/srv/secret/current': 'key' },
    gaps: [{ kind: 'file', cause: expect.stringContaining('/srv/secret/lost') }],
  });
  expect(backup.texts.get('/var/lib/kubelet/config.yaml')).toContain('maxPods: 200');
  expect(String(await entryOf(V2, 'files/srv/secret/key'))).toBe('a stand-in for a key');
  expect(String(await entryOf(V2, SNAPSHOT_ENTRY))).toBe('a stand-in for a snapshot');
});

test('what is written is read back, with a snapshot of many chunks and a long path', async () => {
  const snapshot = Buffer.from(Array.from({ length: 3 << 20 }, (_, index) => index % 251));
  const path = `/etc/${'é long name/'.repeat(30)}file`;
  const host = fakeHost({ files: { '/snapshot': snapshot, [path]: 'content', '/empty': '' } });
  const permissions = { mode: 0o640, owner: { uid: 1, gid: 2 } };
  const index = { ...(await read(V2)).index, files: { [path]: permissions, '/empty': permissions } };
  const archive = await buffer(packArchive(host, index, '/snapshot'));

  expect((await read(archive)).index).toEqual(index);
  expect(String(await entryOf(archive, `files${path}`))).toBe('content');
  expect(String(await entryOf(archive, 'files/empty'))).toBe('');
  expect((await entryOf(archive, SNAPSHOT_ENTRY))!.equals(snapshot)).toBe(true);
});

test.each([
  ['grows', 4 << 20],
  ['shrinks', 1 << 20],
])('a file that %s while it is read fails the archive', async (_how, size) => {
  const host = fakeHost({ files: { '/snapshot': Buffer.alloc(3 << 20) } });
  const readRange = host.disk.readRange.bind(host.disk);
  host.disk.readRange = async (...args) => {
    host.disk.entries.set('/snapshot', { type: 'file', mode: 0o600, content: Buffer.alloc(size) });
    return readRange(...args);
  };
  const index = { ...(await read(V2)).index, files: {} };
  await expect(buffer(packArchive(host, index, '/snapshot'))).rejects.toThrow('/snapshot changed while');
});

test('an archive that is cut off anywhere is refused', async () => {
  const isRefused = async (length: number) => {
    await expect(read(V1.subarray(0, length))).rejects.toMatchObject(refusal('backup-damaged'));
  };
  await fc.assert(fc.asyncProperty(fc.nat(V1.length - 1), isRefused), { ...seeded, examples: [[0], [V1.length - 1]] });
});

test('an archive with any byte of its content changed is refused', async () => {
  const places = fc.integer({ min: GZIP_HEADER_BYTES, max: V1.length - 1 });
  const isRefused = async (at: number) => {
    const altered = Buffer.from(V1);
    altered[at]! ^= 0xff;
    await expect(read(altered)).rejects.toMatchObject(refusal('backup-damaged'));
  };
  await fc.assert(fc.asyncProperty(places, isRefused), seeded);
});

test.each([
  [
    'a file edited and packed again',
    edited('--allow-privileged=true', '--allow-privileged=nope'),
    'backup-damaged',
    /apiserver\.yaml does not match/,
  ],
  [
    'a snapshot edited and packed again',
    edited('a stand-in', 'A STAND-IN'),
    'backup-damaged',
    /snapshot\.db does not match/,
  ],
  ['a newer format', edited('"formatVersion": 1', '"formatVersion": 3'), 'backup-too-new', /format 3/],
  ['a text file', 'hello', 'backup-damaged', /not a valid tar\.gz/],
  ['an empty tar.gz', gzipSync(Buffer.alloc(1024)), 'backup-damaged', /no valid backup\.json/],
])('%s is refused', async (_what, content, id, cause) => {
  await expect(read(content)).rejects.toMatchObject(refusal(id, cause));
});
