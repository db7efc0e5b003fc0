import type { Files } from '../host/files.ts';
import type { LocalMember } from './local.ts';

const FIRST_SEGMENT = '0000000000000000-0000000000000000.wal';
/** The records that etcd creates a log with: a checksum, the member's IDs, and an empty snapshot. */
const HEADER_TYPES = [4, 1, 5];
const BLOCK_BYTES = 4096;
const FRAME_BYTES = 8;

/** A record is its length, its type as the first protobuf field, the rest, and padding to a multiple of eight bytes. */
function isHeaderOnly(block: Buffer): boolean {
  let offset = 0;
  for (const type of HEADER_TYPES) {
    if (block[offset + FRAME_BYTES + 1] !== type) return false;
    offset += FRAME_BYTES + Math.ceil(block.readUInt32LE(offset) / FRAME_BYTES) * FRAME_BYTES;
  }
  return offset < block.length && block.subarray(offset).every((byte) => byte === 0);
}

/** The file of a write-ahead log to which no entry was ever written. Undefined for any other log, and for none. */
export async function emptyWalFile(
  files: Files,
  { dataDir, walDir = `${dataDir}/member/wal` }: Pick<LocalMember, 'dataDir' | 'walDir'>,
): Promise<string | undefined> {
  const segments = (await files.list(walDir)).filter((name) => name.endsWith('.wal'));
  if (segments.join() !== FIRST_SEGMENT) return undefined;
  const path = `${walDir}/${FIRST_SEGMENT}`;
  const block = await files.readRange(path, 0, BLOCK_BYTES);
  return block && isHeaderOnly(block) ? path : undefined;
}
