import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { codeOf, EXIT_STATUS, messageOf } from '../../src/model/failure.ts';
import { findingText } from '../../src/output/finding-text.ts';
import { painterFor } from '../../src/output/paint.ts';

/** Node.js writes to a file once, and drops what a nearly full disk did not take. */
function writeFully(chunk: Buffer, _encoding: BufferEncoding, done: (error?: Error) => void): void {
  try {
    writeFileSync(process.stdout.fd, chunk);
  } catch (error) {
    return done(error as Error);
  }
  done();
}

/** Runs a command to its end whatever happens to its output, and fails it afterwards if that was lost. */
export async function withCheckedOutput(command: () => Promise<number>): Promise<number> {
  const stdout: NodeJS.WritableStream = process.stdout;
  if (!(stdout instanceof Socket)) process.stdout._write = writeFully;
  const errors: unknown[] = [];
  // oclif's listener throws, which would end a run half way.
  stdout.removeAllListeners('error').on('error', (error) => errors.push(error));
  process.stderr.on('error', () => {});

  const status = await command();
  await new Promise((flushed) => stdout.write('', flushed));
  await setImmediate();
  // A reader that closes its pipe, as head does, has had all that it wants.
  const lost = errors.find((error) => codeOf(error) !== 'EPIPE');
  if (!lost) return status;
  const cause = `The output was lost or cut short (${messageOf(lost)}). Any changes that the command made are still in place.`;
  const finding = { id: 'output-lost', severity: 'error', cause } as const;
  const paint = painterFor(process.stderr, process.env);
  process.stderr.write(`${findingText({ ...finding, evidence: [], remedies: [] }, { paint })}\n`);
  return status || EXIT_STATUS.failed;
}
