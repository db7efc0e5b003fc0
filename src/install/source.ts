import type { NewEntry } from '../host/archive.ts';
import type { Context } from '../host/context.ts';
import type { ProgramName } from '../model/programs.ts';

/** The makers' releases, a bundle, or the node that a bundle is made from. */
export interface ProgramSource {
  versionOf(name: ProgramName): string;
  /** Gets the program onto this host and verifies it, unless that is done. */
  fetch?(context: Context, name: ProgramName): Promise<unknown>;
  /** The program's files, by their names alone. Each must be read before the next is asked for. */
  files(context: Context, name: ProgramName): AsyncIterable<NewEntry>;
}
