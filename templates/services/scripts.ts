import { dirname } from 'node:path';
import type { Job, ServiceSpec } from '../../src/model/service.ts';
import { commandLine, quote } from '../../src/model/shell.ts';
import { renderShell } from '../shell/render.ts';
import { RUN_DIR, servicePaths, SIGNATURE } from './paths.ts';
import { SYSTEM_PATH } from './prepare.ts';

export const LOG_LIMIT_BYTES = 10 << 20;
/** Containers inherit the limit on open files. This is systemd's, where the kernel's own is 4096. */
const CONTAINER_LIMITS = '[ "$(ulimit -Hn)" -ge 524288 ] || ulimit -Hn 524288';

/** One of the scripts in templates/shell, for a service. A change in its text restarts the service on existing nodes. */
export function serviceScript(script: 'launcher' | 'respawner' | 'openrc-start', service: ServiceSpec): string {
  const paths = servicePaths(service.name);
  return renderShell(`${script}.sh`, {
    NAME: service.name,
    COMMAND: commandLine([service.program, ...service.arguments]),
    ARGUMENT_VARIABLES: service.argumentVariables.join(' '),
    ARGUMENT_VALUES: service.argumentVariables.map((name) => `"$${name}"`).join(' '),
    LOAD_ENVIRONMENT_FILES: service.environmentFiles.map((path) => `load ${quote(path)}`).join('\n'),
    LIMITS: service.runsContainers ? CONTAINER_LIMITS : '',
    ENVIRONMENT: quote(paths.environment),
    PREPARE: quote(paths.prepare),
    LAUNCHER: quote(paths.launcher),
    RESPAWNER: quote(paths.respawner),
    RESPAWNER_PID: quote(paths.respawnerPid),
    STARTS: quote(paths.starts),
    LOG: quote(paths.log),
    LOG_DIR: quote(dirname(paths.log)),
    LOG_LIMIT: String(LOG_LIMIT_BYTES),
    PATH: SYSTEM_PATH,
    RUN_DIR,
  });
}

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

export function openrcScript(service: ServiceSpec): string {
  return `#!/sbin/openrc-run
${SIGNATURE} Your own settings go in /etc/conf.d/${service.name}.
description=${quote(service.description)}
supervisor=supervise-daemon
rc_cgroup_cleanup=NO

depend() {
  use ${['cgroups', 'net', 'dns', ...service.after].join(' ')}
  after firewall localmount modules swap sysctl
}

${serviceScript('openrc-start', service)}`;
}

/** Gives a distribution's script the same start. */
export function openrcExtension(service: ServiceSpec): string {
  return `${SIGNATURE} Extends /etc/init.d/${service.name}.\n${serviceScript('openrc-start', service)}`;
}

/** For rc.conf.d, which every service reads, and OpenRC itself too as plain settings: hence one line. */
export function openrcHook(name: string, extension: string): string {
  return `${SIGNATURE}\ncase $RC_SVCNAME in ${name}) [ ! -e ${extension} ] || . ${extension} ;; esac\n`;
}

export function sleepLoopScript({ name, command, pauseSeconds }: Job): string {
  return renderShell('sleep-loop.sh', { NAME: name, COMMAND: commandLine(command), PAUSE: String(pauseSeconds) });
}
