// An earlier release of nodeboot, for tests of what it left on a node.
import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { cached } from './cache.ts';
import { checkout } from './machine.ts';

const commit = '1daf8cbf78bbab0156ce744cdd907a52de826d8a';

/** Its name on a host that was made with `released`. */
export const releasedNodeboot = 'nodeboot-1daf8cb';

/** Builds it from this repository's history, with its own lock file, and gives the program's path. */
export async function releasedProgram(): Promise<string> {
  // The build holds a code cache, which only the same Node.js can use.
  const folder = await cached(releasedNodeboot, [commit, process.version], async (out) => {
    const git = execa({ cwd: checkout });
    const { failed, stderr } = await git({ reject: false })`git cat-file -t ${commit}`;
    if (failed) {
      throw new Error(
        `Cannot build ${releasedNodeboot}: this checkout lacks that commit. ` +
          `In a shallow clone, run \`git fetch --unshallow\`.\n${stderr}`,
      );
    }

    const source = `${out}.scratch`;
    await mkdir(source);
    await git`git archive ${commit}`.pipe`tar -x -C ${source}`;
    // Under `npm test` the environment names the checkout as the prefix.
    await execa`npm ci --prefix ${source} --include=dev --ignore-scripts --no-audit --no-fund`;
    await execa`npm run --prefix ${source} --silent build`;
    for (const name of ['bin', 'dist', 'package.json']) await rename(join(source, name), join(out, name));
  });
  return join(folder, 'bin/nodeboot.js');
}
