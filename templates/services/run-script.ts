import type { ServiceSpec } from '../../src/model/service.ts';
import { quote } from '../../src/model/shell.ts';
import { servicePaths, SIGNATURE } from './paths.ts';

/** The `run` of a runit or s6 service directory. `conf` and its `OPTS` are Void's way to keep a user's settings. */
export function runScript({ name }: ServiceSpec): string {
  return `#!/bin/sh
${SIGNATURE} Your own settings go in ./conf.
set -a
[ ! -r ./conf ] || . ./conf
set -f
exec /bin/sh ${quote(servicePaths(name).launcher)} $OPTS
`;
}
