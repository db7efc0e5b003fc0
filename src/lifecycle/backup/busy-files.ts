// The index comes first in an archive, so it has to be known beforehand which files hold still.
import { join } from 'node:path';
import type { Host } from '../../host/host.ts';
import { codeOf, Failure } from '../../model/failure.ts';
import { ARCHIVE_MODE } from './format.ts';
import { steadyContent } from './pack.ts';

const ATTEMPTS = 3;

async function copyWhole(host: Host, from: string, to: string): Promise<boolean> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    try {
      await host.files.write(to, (await steadyContent(host, from)).content, ARCHIVE_MODE);
      return true;
    } catch (error) {
      host.signal.throwIfAborted();
      if (!(error instanceof Failure) && codeOf(error) !== 'ENOENT') throw error;
    }
  }
  return false;
}

/** Copies files into `scratch`. Those that keep changing, or have gone, are `busy`. A preview copies none. */
export async function copyBusyFiles(
  host: Host,
  paths: string[],
  scratch: string,
): Promise<{ copies: Map<string, string>; busy: string[] }> {
  const copies = new Map<string, string>();
  const busy: string[] = [];
  await host.settle(async () => {
    for (const path of paths) {
      const copy = join(scratch, String(copies.size));
      if (await copyWhole(host, path, copy)) copies.set(path, copy);
      else busy.push(path);
    }
  });
  return { copies, busy };
}
