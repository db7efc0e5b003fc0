import { createHash } from 'node:crypto';
import { failed } from '../model/failure.ts';
import { digString, tryParseJson } from '../model/json.ts';

const CHECKSUM_BYTES = 32;

async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of chunks) {
    const lines = (rest + chunk.toString('latin1')).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
  yield rest;
}

/** The gateway sends a line of JSON for each piece of the database, and last the SHA-256 of them all. */
export async function* decodeSnapshot(chunks: AsyncIterable<Buffer>, endpoint: string): AsyncGenerator<Buffer> {
  const broken = (why: string): Error => failed('etcd-snapshot-broken', `The snapshot from ${endpoint} ${why}.`);
  const hash = createHash('sha256');
  let last: Buffer = Buffer.alloc(0);
  for await (const line of linesOf(chunks)) {
    if (line.trim() === '') continue;
    const message = tryParseJson(line);
    const blob = digString(message, 'result', 'blob');
    if (blob === undefined)
      throw broken(`is incomplete: ${digString(message, 'error', 'message') ?? 'the stream ended early'}`);
    hash.update(last);
    last = Buffer.from(blob, 'base64');
    yield last;
  }
  if (last.length !== CHECKSUM_BYTES || !hash.digest().equals(last)) throw broken('does not match its checksum');
}
