import { readlinkSync } from 'node:fs';

let deleted: string | undefined;

/** Node.js and its libraries throw in a directory that has been deleted. */
export function leaveDeletedDirectory(): void {
  try {
    process.cwd();
  } catch {
    deleted = readlinkSync('/proc/self/cwd');
    process.chdir('/');
  }
}

/** If it was deleted, its name ends in " (deleted)", so that a relative path names no file elsewhere. */
export function workingDirectory(): string {
  return deleted ?? process.cwd();
}
