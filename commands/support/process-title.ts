import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { sameMeaning } from '../../src/model/json.ts';
import { maskSecrets } from '../../src/model/secrets.ts';

const PROCESS_NAME = '/proc/self/comm';

/** Every user can read a command line with `ps`, and a join may wait for minutes. */
export function hideSecretArguments(argv: string[]): void {
  const masked = maskSecrets(argv);
  try {
    const name = readFileSync(PROCESS_NAME, 'utf8').trimEnd();
    if (!sameMeaning(masked, argv)) process.title = ['nodeboot', ...masked].join(' ');
    // pgrep and killall go by the process name, which a title changes, and which Node.js 24 sets to its thread's.
    writeFileSync(PROCESS_NAME, name === 'MainThread' ? basename(process.argv0) : name);
  } catch {
    // Without /proc there is no ps either.
  }
}
