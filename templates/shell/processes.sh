# shellcheck shell=sh
## Pids are reused, so a process is recorded with its start time.
# Prints the pid and start time of a live process.
identify() {
  { read -r _stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  # shellcheck disable=SC2086 # Splits the fields.
  set -- "$1" ${_stat##*) }
  [ "$2" != Z ] && echo "$1 ${21}"
}

# Whether the process noted first in a file still lives. Sets $_pid.
alive() {
  { read -r _pid _since <"$1"; } 2>/dev/null && [ "$(identify "$_pid")" = "$_pid $_since" ]
}

# Ends the process noted first in a file, by force after ten seconds.
end() {
  alive "$1" && kill "$_pid" || return 0
  _tries=100
  while alive "$1"; do
    [ $((_tries -= 1)) -gt 0 ] || kill -KILL "$_pid"
    sleep 0.1 2>/dev/null || sleep 1
  done
}
