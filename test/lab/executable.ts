// The single executable for test hosts, built with the running Node.js.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { buildExecutable, FUSE } from '../../scripts/executable.ts';
import { sharedNode } from './build.ts';
import type { HostOptions } from './host.ts';

/**
 * A shared build has the switch that makes it a single executable in its library, so a copy of that is switched. The
 * result starts as a release does, but runs only beside those libraries.
 */
function buildBesideLibraries(path: string, folder: string, prefix: string): void {
  const [library, launcher] = [`lib/libnode.so.${process.versions.modules}`, join(folder, 'launcher')];
  execaSync('cp', ['--archive', join(prefix, 'lib'), folder]);
  const content = readFileSync(join(prefix, library));
  content.write('1', content.indexOf(FUSE) + FUSE.length + 1);
  writeFileSync(join(folder, library), content);
  // postject insists on finding a switch.
  writeFileSync(launcher, Buffer.concat([readFileSync(process.execPath), Buffer.from(`${FUSE}:0`)]));
  buildExecutable(path, launcher);
}

/** Replaces `folder`. The options give a host that executable, and no Node.js. */
export function labExecutable(folder: string): { path: string; hostOptions: HostOptions } {
  const path = join(folder, 'bin/nodeboot');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, 'bin'), { recursive: true });
  if (sharedNode) buildBesideLibraries(path, folder, sharedNode);
  else buildExecutable(path);
  const files = { '/usr/local/bin/nodeboot': '#!/bin/sh\nexec /opt/executable/bin/nodeboot "$@"\n' };
  return { path, hostOptions: { node: false, binds: { '/opt/executable': folder }, files } };
}
