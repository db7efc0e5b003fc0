import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import manifest from '../../../package.json' with { type: 'json' };
import type { HostOptions } from '../../lab/host.ts';
import type { Lab } from '../../lab/lab.ts';
import { checkout } from '../../lab/machine.ts';

/** Runs `npm run package`, into a folder that goes with the lab. */
export async function packageRelease(lab: Lab, url = '') {
  const folder = join(lab.folder, 'release');
  // Packaging deletes and rebuilds dist, from which other tests' hosts are running nodeboot.
  const source = join(lab.folder, 'source');
  await execa`cp --archive ${checkout} ${source}`;
  await execa({ cwd: source })`npm run package -- --out ${folder} --url ${url}`;
  return {
    folder,
    executable: join(folder, `nodeboot-linux-${process.arch}`),
    tarball: join(folder, `nodeboot-${manifest.version}.tgz`),
  };
}

/** Runs `npm install --global` outside the checkout. A host made with `options` has that install, and no checkout. */
export async function installGlobally(lab: Lab, source: string) {
  const prefix = join(lab.folder, 'prefix');
  mkdirSync(prefix, { recursive: true });
  // Under `npm test` these describe the checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|lifecycle|config_(local_|global_)?prefix)/.test(name),
    ),
  );
  await execa({
    cwd: prefix,
    env,
    extendEnv: false,
  })`npm install --global --prefix ${prefix} --prefer-offline --no-audit ${source}`;

  const options: HostOptions = {
    node: false,
    binds: { '/opt/npm': prefix, '/usr/bin/node': process.execPath },
    files: { '/usr/local/bin/nodeboot': '#!/bin/sh\nexec /opt/npm/bin/nodeboot "$@"\n' },
  };
  return { prefix, options };
}
