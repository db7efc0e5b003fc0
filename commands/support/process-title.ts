import { readFileSync, writeFileSync } from 'node:fs';
import { sameMeaning } from '../../src/model/json.ts';
import { maskSecrets } from '../../src/model/secrets.ts';

const PROCESS_NAME = '/proc/self/comm';

/** Every user can read a command line with `ps`, and a join may wait for minutes. */
export function hideSecretArguments(argv: string[]): void {
  const masked = maskSecrets(argv);
  if (sameMeaning(masked, argv)) return;
  try {
    // Setting the title also changes the process name, which pidof and killall need.
    const name = readFileSync(PROCESS_NAME, 'utf8').trimEnd();
    process.title = ['nodeboot', ...masked].join(' ');
    writeFileSync(PROCESS_NAME, name);
  } catch {
    // Without /proc there is no ps either.
  }
}
