import type { Host } from '../host/host.ts';
import { failed } from '../model/failure.ts';
import { command } from '../model/remedy.ts';

/** A phase that runs alone says which earlier one makes a file that it lacks. */
export async function requireInput({ files }: Host, path: string, madeBy: string): Promise<string> {
  const content = await files.read(path);
  if (content !== undefined) return content;
  throw failed('missing-input', `${path} is missing.`, {
    remedies: [command('Run the phase that makes it, with the same configuration:', 'nodeboot', ...madeBy.split(' '))],
  });
}
