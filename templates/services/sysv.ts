import type { ServiceSpec } from '../../src/model/service.ts';
import { quote } from '../../src/model/shell.ts';
import { servicePaths, SIGNATURE } from './paths.ts';

export function sysvScript({ name, description, after }: ServiceSpec): string {
  const earlier = ['$local_fs', '$remote_fs', '$network', '$named', 'cgroupfs-mount', ...after].join(' ');
  return `#!/bin/sh
${SIGNATURE}
# chkconfig: 2345 95 05
# description: ${description}
### BEGIN INIT INFO
# Provides:          ${name}
# Required-Start:
# Required-Stop:
# Should-Start:      ${earlier}
# Should-Stop:       ${earlier}
# Default-Start:     2 3 4 5
# Default-Stop:      0 1 6
# Short-Description: ${description}
### END INIT INFO
exec /bin/sh ${quote(servicePaths(name).respawner)} "$@"
`;
}
