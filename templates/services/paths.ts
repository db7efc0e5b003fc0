export const SERVICES_DIR = '/etc/nodeboot';
/** Each `*.sh` in it runs before every start of a service. */
export const HOST_SETTINGS_DIR = `${SERVICES_DIR}/host.d`;
export const RUN_DIR = '/run/nodeboot';

/** Tells nodeboot's files from a distribution's, even without the state file. Never change it. */
export const SIGNATURE = '# Written by nodeboot.';

type ServicePath = 'environment' | 'prepare' | 'launcher' | 'respawner' | 'starts' | 'respawnerPid' | 'log';

export function servicePaths(name: string): Record<ServicePath, string> {
  return {
    environment: `${SERVICES_DIR}/${name}.env`,
    prepare: `${SERVICES_DIR}/${name}-prepare.sh`,
    launcher: `${SERVICES_DIR}/${name}-launch.sh`,
    respawner: `${SERVICES_DIR}/${name}-respawn.sh`,
    // The launcher's record of the last two processes, newest first, each as a line of pid and start time.
    starts: `${RUN_DIR}/${name}.starts`,
    // The same for the respawner, in one line.
    respawnerPid: `${RUN_DIR}/${name}.respawner`,
    log: `/var/log/${name}/${name}.log`,
  };
}
