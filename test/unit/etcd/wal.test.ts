import { expect, test } from 'vitest';
import { emptyWalFile } from '../../../src/etcd/wal.ts';
import { EMPTY_WAL, FIRST_WAL, STARTED_WAL } from '../../lab/etcd-wal.ts';
import { fakeHost } from '../support/fake-host.ts';

const padded = (start: Buffer) => Buffer.concat([start, Buffer.alloc(8192)]);
const SECOND_WAL = '/var/lib/etcd/member/wal/0000000000000001-000000000000a000.wal';

async function emptyAmong(contents: Record<string, Buffer>, walDir?: string) {
  const { files } = fakeHost();
  for (const [path, content] of Object.entries(contents)) await files.write(path, content, 0o600);
  return emptyWalFile(files, { dataDir: '/var/lib/etcd', walDir });
}

test('a log with no entry is found, also in a separate directory', async () => {
  expect(await emptyAmong({ [FIRST_WAL]: padded(EMPTY_WAL) })).toBe(FIRST_WAL);
  const separate = FIRST_WAL.replace('/var/lib/etcd/member', '/fast');
  expect(await emptyAmong({ [separate]: padded(EMPTY_WAL) }, '/fast/wal')).toBe(separate);
});

test.each([
  ['no log', {}],
  ['one entry', { [FIRST_WAL]: padded(STARTED_WAL) }],
  ['a later segment', { [FIRST_WAL]: padded(EMPTY_WAL), [SECOND_WAL]: padded(STARTED_WAL) }],
  ['only a later segment', { [SECOND_WAL]: padded(EMPTY_WAL) }],
  ['a zeroed file', { [FIRST_WAL]: Buffer.alloc(8192) }],
  ['a file that is cut short', { [FIRST_WAL]: EMPTY_WAL }],
  ['a file of no bytes', { [FIRST_WAL]: Buffer.alloc(0) }],
])('%s is no empty log', async (_name, contents) => {
  expect(await emptyAmong(contents)).toBeUndefined();
});
