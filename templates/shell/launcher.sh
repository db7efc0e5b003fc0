#!/bin/sh
## Gives a service what only systemd has built in: environment files, a bounded log, and a record of its starts.
## It ends with exec, so that the supervisor's signals reach the program directly.
# Written by nodeboot. Becomes @NAME@; the init runs it at each start.
export PATH=@PATH@
_log=@LOG@
_starts=@STARTS@

. ./processes.sh

. ./parse-environment.sh

# Copied and truncated in place: behind a pipe, the program would die with its logger.
trim_log() {
  # shellcheck disable=SC2170 # The placeholder becomes a number.
  [ "$(stat -L -c %s "$_log")" -gt @LOG_LIMIT@ ] || return 0
  (umask 077 && tail -c @LOG_LIMIT@ "$_log" >"$_log.1")
  true >"$_log"
}

mkdir -p @RUN_DIR@ @LOG_DIR@
(umask 077 && true >>"$_log") && command exec >>"$_log" 2>&1
cd /

# A supervisor that was killed leaves its process behind.
end "$_starts"
{ identify $$ && head -n 1 "$_starts"; } >"$_starts.new" 2>/dev/null
mv -f "$_starts.new" "$_starts"

(while trim_log && sleep 5 && kill -0 $$; do :; done) </dev/null >/dev/null 2>&1 &

/bin/sh @PREPARE@
@LIMITS@
@LOAD_ENVIRONMENT_FILES@
load @ENVIRONMENT@ defaults

# shellcheck disable=SC2043 # The placeholder becomes several words.
for _rest in @ARGUMENT_VALUES@; do
  while skip_blanks && [ -n "$_rest" ]; do
    take word
    set -- "$@" "$_taken"
  done
done
exec @COMMAND@ "$@"
