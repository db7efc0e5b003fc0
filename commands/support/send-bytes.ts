import { failed } from '../../src/model/failure.ts';

/** Returns once every byte is written. A reader that stops early is an error, since the archive is then truncated. */
export async function sendToStandardOutput(chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of chunks) {
    const error = await new Promise<Error | null | undefined>((resolve) => process.stdout.write(chunk, resolve));
    if (error)
      throw failed(
        'backup-incomplete',
        `The archive could not be written completely to standard output: ${error.message}.`,
      );
  }
}
