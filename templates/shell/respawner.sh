#!/bin/sh
## A supervisor for hosts that have none. It takes the arguments of an init script.
# Written by nodeboot. Keeps @NAME@ running.
# shellcheck disable=SC2123 # The placeholder becomes a search path.
PATH=@PATH@
respawner=@RESPAWNER_PID@
starts=@STARTS@

. ./processes.sh

start() {
  alive "$respawner" && return
  stop
  mkdir -p @RUN_DIR@
  cd /
  setsid env -i /bin/sh @RESPAWNER@ supervise </dev/null >/dev/null 2>&1 &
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
    /bin/sh @LAUNCHER@ &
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
      echo "@NAME@ is running (pid $_pid)"
    elif alive "$respawner"; then
      echo "@NAME@ has exited and will be started again; see @LOG@" && exit 1
    else
      echo "@NAME@ is stopped" && exit 3
    fi
    ;;
  *) echo "usage: $0 start|stop|restart|status" >&2 && exit 2 ;;
esac
