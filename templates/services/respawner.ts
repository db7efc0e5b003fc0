import type { ServiceSpec } from '../../src/model/service.ts';
import { quote } from '../../src/model/shell.ts';
import { PROCESS_FUNCTIONS } from './launcher.ts';
import { RUN_DIR, servicePaths, SIGNATURE } from './paths.ts';
import { SYSTEM_PATH } from './prepare.ts';

/** A supervisor for hosts that have none. It takes an init script's verbs. */
export function respawnerScript({ name }: ServiceSpec): string {
  const paths = servicePaths(name);
  return `#!/bin/sh
${SIGNATURE} Keeps ${name} running.
PATH=${SYSTEM_PATH}
respawner=${quote(paths.respawnerPid)}
starts=${quote(paths.starts)}

${PROCESS_FUNCTIONS}

start() {
  alive "$respawner" && return
  stop
  mkdir -p ${RUN_DIR}
  cd /
  setsid env -i /bin/sh ${quote(paths.respawner)} supervise </dev/null >/dev/null 2>&1 &
  identify $! >"$respawner"
}

stop() {
  end "$respawner"
  end "$starts"
  rm -f "$respawner" "$starts"
}

supervise() {
  trap 'kill $! && wait $!; exit' TERM
  while :; do
    /bin/sh ${quote(paths.launcher)} &
    wait $!
    sleep 1 &
    wait $!
    # Of two that were started at once, the one that is on record goes on.
    alive "$respawner" && [ "$_pid" != $$ ] && exit
  done
}

case $1 in
  start) start ;;
  stop) stop ;;
  supervise) supervise ;;
  restart | force-reload) stop && start ;;
  status)
    if alive "$starts"; then
      echo "${name} is running (pid $_pid)"
    elif alive "$respawner"; then
      echo "${name} has exited and will be started again; see ${paths.log}" && exit 1
    else
      echo "${name} is stopped" && exit 3
    fi
    ;;
  *) echo "usage: $0 start|stop|restart|status" >&2 && exit 2 ;;
esac
`;
}
