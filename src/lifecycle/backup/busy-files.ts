// The index comes first in an archive, so files that may change are copied beforehand to learn which can be included.
import { join } from 'node:path';
import type { Host } from '../../host/host.ts';
import { codeOf, Failure } from '../../model/failure.ts';
import { ARCHIVE_MODE } from './format.ts';
import { stableContent } from './pack.ts';

const ATTEMPTS = 3;

async function tryCopy(host: Host, from: string, to: string): Promise<boolean> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    try {
      await host.files.write(to, (await stableContent(host, from)).content, ARCHIVE_MODE);
      return true;
    } catch (error) {
      host.signal.throwIfAborted();
      if (!(error instanceof Failure) && codeOf(error) !== 'ENOENT') throw error;
    }
  }
  return false;
}

/** Copies files into `scratch`. Those that keep changing, or have disappeared, are `busy`. A preview copies none. */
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
      if (await tryCopy(host, path, copy)) copies.set(path, copy);
      else busy.push(path);
    }
  });
  return { copies, busy };
}
