import { invalid } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import type { Files } from './files.ts';

export interface OutputKind {
  /** As in "is not a bundle". */
  name: string;
  /** Gets the first MiB of the file. */
  matches(start: Buffer): boolean;
}

const START_BYTES = 1 << 20;

/** Refuses a path at which a command's output would destroy anything but earlier output of the same kind. */
export async function checkOutputFile(files: Files, path: string, kind: OutputKind, force = false): Promise<void> {
  if (!(await files.lstat(path))) return;
  // Output is renamed into place, which would replace a device or a pipe.
  if ((await files.stat(path))?.type !== 'file') throw invalid('usage', `${path} exists and is not a regular file.`);
  if (force) return;
  const start = await files.readRange(path, 0, START_BYTES);
  if (!start?.length || kind.matches(start)) return;
  throw invalid('usage', `${path} exists and is not ${kind.name}, so it was not overwritten.`, {
    remedies: [advice('Choose another name, or add --force to overwrite it.')],
  });
}
