import { dirname } from 'node:path';
import type { ServiceSpec } from '../../src/model/service.ts';
import { commandLine, quote } from '../../src/model/shell.ts';
import { renderShell } from '../shell/render.ts';
import { RUN_DIR, servicePaths } from './paths.ts';
import { SYSTEM_PATH } from './prepare.ts';

export const LOG_LIMIT_BYTES = 10 << 20;

/** One of the scripts in templates/shell, for a service. A change in its text restarts the service on existing nodes. */
export function serviceScript(script: 'launcher' | 'respawner' | 'openrc-start', service: ServiceSpec): string {
  const paths = servicePaths(service.name);
  return renderShell(`${script}.sh`, {
    NAME: service.name,
    COMMAND: commandLine([service.program, ...service.arguments]),
    ARGUMENT_VARIABLES: service.argumentVariables.join(' '),
    ARGUMENT_VALUES: service.argumentVariables.map((name) => `"$${name}"`).join(' '),
    LOAD_ENVIRONMENT_FILES: service.environmentFiles.map((path) => `load ${quote(path)}`).join('\n'),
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
