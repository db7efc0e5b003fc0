import { createWriteStream } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { failed } from '../../src/model/failure.ts';

/** Returns once every byte has been taken, and fails if one is lost. */
export async function sendToStandardOutput(chunks: AsyncIterable<Buffer>): Promise<void> {
  // On a file, Node's own stream does not notice a write that a full disk cuts short.
  const output: Writable =
    process.stdout instanceof Socket ? process.stdout : createWriteStream('', { fd: 1, autoClose: false });
  output.on('error', () => {});
  for await (const chunk of chunks) {
    const error = await new Promise<Error | null | undefined>((resolve) => output.write(chunk, resolve));
    if (error) throw failed('backup-incomplete', `Standard output did not take the whole archive: ${error.message}.`);
  }
}
