#!/bin/sh
## usage: LOCK LOG VERSION COMMAND. A package manager must outlive the connection, and the next run wait for it.
exec 9>>"$1"
flock 9
(umask 077 && true >"$2")
KUBERNETES_VERSION=$3 sh -ec "$4" </dev/null >"$2" 2>&1 9>&-
status=$?
tail -n 10 "$2" >&2
## That status is ssh's own.
[ "$status" != 255 ] || status=1
exit "$status"
