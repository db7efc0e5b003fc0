import type { Host } from '../host/host.ts';
import { failed } from '../model/failure.ts';
import { command } from '../model/remedy.ts';

/** Reads a file that an earlier phase creates, and names that phase if the file is missing. */
export async function requireInput({ files }: Host, path: string, createdBy: string): Promise<string> {
  const content = await files.read(path);
  if (content !== undefined) return content;
  throw failed('missing-input', `${path} is missing.`, {
    remedies: [
      command('Run the phase that creates it, with the same configuration:', 'nodeboot', ...createdBy.split(' ')),
    ],
  });
}
