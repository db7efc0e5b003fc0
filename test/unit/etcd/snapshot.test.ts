import { createHash, randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeSnapshot } from '../../../src/etcd/snapshot.ts';

const pieces = [randomBytes(700), randomBytes(300)];
const checksum = createHash('sha256').update(Buffer.concat(pieces)).digest();
const lines = [...pieces, checksum].map((blob) => `${JSON.stringify({ result: { blob: blob.toString('base64') } })}\n`);

async function decode(text: string, size = 100) {
  async function* chunks() {
    for (let at = 0; at < text.length; at += size) yield Buffer.from(text.slice(at, at + size));
  }
  const decoded = [];
  for await (const chunk of decodeSnapshot(chunks(), 'etcd')) decoded.push(chunk);
  return Buffer.concat(decoded);
}

test('a snapshot is the same however the stream is cut up', async () => {
  const whole = Buffer.concat([...pieces, checksum]);
  const holds = async (size: number) => (await decode(lines.join(''), size)).equals(whole);
  await fc.assert(fc.asyncProperty(fc.integer({ min: 1, max: 2000 }), holds), { seed: 1, numRuns: 30 });
});

test.each([
  ['nothing', '', /checksum/],
  ['no checksum', lines[0] + lines[1], /checksum/],
  ['a piece missing', lines[0] + lines[2], /checksum/],
  ['half a line', lines[0].slice(0, 50), /ended early/],
  ['an error', `${lines[0]}{"error":{"message":"no space"}}`, /no space/],
])('a stream with %s fails', async (_name, text, cause) => {
  await expect(decode(text)).rejects.toThrow(cause);
});
