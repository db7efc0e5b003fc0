import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mountedPaths } from '../../../src/lifecycle/backup/contents.ts';
import { readBackup, snapshotOf } from '../../../src/lifecycle/backup/read.ts';
import { writeArchive } from '../../../src/lifecycle/backup/write.ts';
import { staticPod } from '../../../src/node/static-pod.ts';
import { fakeHost } from '../support/fake-host.ts';
import { cluster, settingsOf } from './support.ts';

/** What a released version wrote. It is never edited: a new format adds its own. */
const V1 = readFileSync(join(import.meta.dirname, 'fixtures/v1.tar.gz'));
const GZIP_HEADER_BYTES = 10;
const seeded = { seed: 20_261_225, numRuns: 150 };

const read = (content: Buffer | string) => readBackup(fakeHost({ files: { '/b': content } }).files, '/b');
const refusal = (id: string, cause = /./) => ({
  kind: 'refused',
  findings: [{ id, cause: expect.stringMatching(cause) }],
});
const edited = (from: string, to: string) =>
  gzipSync(Buffer.from(gunzipSync(V1).toString('latin1').replace(from, to), 'latin1'));

test('an archive of format 1 opens whole', async () => {
  const { files } = fakeHost({ files: { '/b': V1 } });
  const backup = await readBackup(files, '/b');
  expect(backup.index).toMatchObject({
    etcd: { members: [{ name: 'node1' }] },
    files: { '/etc/kubernetes/pki/ca.crt': 0o644 },
  });
  expect(backup.files.get('/etc/kubernetes/pki/ca.crt')!.toString()).toContain('BEGIN CERTIFICATE');
  expect((await buffer(snapshotOf(files, backup))).toString()).toBe('a stand-in for a snapshot');
});

test('what is written is read back, with a snapshot of many chunks and a long path', async () => {
  const snapshot = Buffer.from(Array.from({ length: 3 << 20 }, (_, index) => index % 251));
  const host = fakeHost({ files: { '/snapshot': snapshot } });
  const path = `/etc/${'é long name/'.repeat(30)}file`;
  const index = { ...(await read(V1)).index, files: { [path]: 0o640, '/empty': 0o600 } };
  const contents = new Map([
    [path, Buffer.from('content')],
    ['/empty', Buffer.alloc(0)],
  ]);
  await writeArchive(host, '/b', { index, contents, snapshot: '/snapshot' });

  const backup = await readBackup(host.files, '/b');
  expect([backup.index, backup.files, (await host.files.stat('/b'))!.mode]).toEqual([index, contents, 0o600]);
  expect((await buffer(snapshotOf(host.files, backup))).equals(snapshot)).toBe(true);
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
  ['a newer format', edited('"formatVersion": 1', '"formatVersion": 2'), 'backup-too-new', /format 2/],
  ['a text file', 'hello', 'backup-damaged', /no sound tar\.gz/],
  ['an empty tar.gz', gzipSync(Buffer.alloc(1024)), 'backup-damaged', /no backup\.json/],
])('%s is refused', async (_what, content, id, cause) => {
  await expect(read(content)).rejects.toMatchObject(refusal(id, cause));
});

test('of the mounts, a backup takes what is only read and what a flag names, and no log or trust store', async () => {
  const settings = await settingsOf(
    cluster(`apiServer:
  extraArgs:
    - { name: audit-policy-file, value: /audit/policy.yaml }
    - { name: audit-log-path, value: /audit/audit.log }
  extraVolumes:
    - { name: audit, hostPath: /srv/audit, mountPath: /audit }
    - { name: admission, hostPath: /etc/admission, mountPath: /admission, readOnly: true }
    - { name: time, hostPath: /etc/localtime, mountPath: /etc/localtime, readOnly: true }`),
  );
  const paths = mountedPaths(await staticPod({ host: fakeHost(), settings }, 'kube-apiserver'));
  expect(paths.filter((path) => !path.startsWith('/etc/kubernetes/pki')).toSorted()).toEqual([
    '/etc/admission',
    '/srv/audit/policy.yaml',
  ]);
});
