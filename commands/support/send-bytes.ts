import { failed } from '../../src/model/failure.ts';

/** Returns once every byte has been taken. Unlike text, an archive is also lost on a reader that stops early. */
export async function sendToStandardOutput(chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of chunks) {
    const error = await new Promise<Error | null | undefined>((resolve) => process.stdout.write(chunk, resolve));
    if (error) throw failed('backup-incomplete', `Standard output did not take the whole archive: ${error.message}.`);
  }
}
