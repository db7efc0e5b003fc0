import { dirname } from 'node:path';
import type { ServiceSpec } from '../../src/model/service.ts';
import { commandLine, quote } from '../../src/model/shell.ts';
import { RUN_DIR, servicePaths, SIGNATURE } from './paths.ts';
import { SYSTEM_PATH } from './prepare.ts';

export const LOG_LIMIT_BYTES = 10 << 20;
const LOG_CHECK_SECONDS = 5;

/** A pid alone may be somebody else's by now, so processes are noted with their start time. */
export const PROCESS_FUNCTIONS = String.raw`# Prints the pid and start time of a live process.
identify() {
  { read -r _stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  set -- "$1" ${'${_stat##*) }'}
  [ "$2" != Z ] && echo "$1 ${'${21}'}"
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
}`;

// Environment files hold users' text. They are parsed by systemd's rules, and never run.
export const PARSING_FUNCTIONS = `_newline='
'
_blank=" \t\r$_newline"

skip_blanks() {
  _rest=\${_rest#"\${_rest%%[!"$_blank"]*}"}
}

# Moves a "value" (to the end of its line) or a "word" from $_rest to $_taken, minus its quotes and escapes.
take() {
  _taken='' _quote='' _gap=''
  while [ -n "$_rest" ]; do
    _plain=\${_rest%%[\\\\\\"\\'"$_blank"]*}
    _char=\${_plain:-\${_rest%"\${_rest#?}"}}
    _rest=\${_rest#"$_char"}
    case $1:$_quote:$_char in
      word::["$_blank"] | "value::$_newline") return ;;
      value::["$_blank"]) _gap=\${_taken:+$_gap$_char} && continue ;;
      *:"$_quote:$_quote") _quote='' && continue ;;
      word::[\\"\\']) _quote=$_char && continue ;;
      value::[\\"\\']) [ -z "$_taken" ] && _quote=$_char && continue ;;
      value:\\':\\\\) ;;
      *:\\\\)
        _char=\${_rest%"\${_rest#?}"} _rest=\${_rest#?}
        case $1:$_quote:$_char in
          value:*:"$_newline") continue ;;
          value:\\":[!\\"\\\\\\$\\\`]) _char=\\\\$_char ;;
        esac
        ;;
    esac
    _taken=$_taken$_gap$_char _gap=''
  done
}

# Exports a file's variables. With "defaults", those that are set already stay.
load() {
  [ -r "$1" ] || return 0
  _rest=$(cat "$1")$_newline
  while skip_blanks && [ -n "$_rest" ]; do
    _rest=\${_rest#export }
    _name=\${_rest%%[="$_newline"]*}
    case $_name in
      '' | [0-9]* | *[!A-Za-z0-9_]* | "\${_rest%%"$_newline"*}") _rest=\${_rest#*"$_newline"} && continue ;;
    esac
    _rest=\${_rest#*=}
    take value
    [ "$2" = defaults ] && printenv "$_name" >/dev/null || export "$_name=$_taken"
  done
}`;

/**
 * Does for a service what only systemd does by itself: environment files, a bounded log, and a record of its starts.
 * It ends as the program, so that the supervisor's signals reach that directly.
 */
export function launcherScript(service: ServiceSpec): string {
  const paths = servicePaths(service.name);
  return `#!/bin/sh
${SIGNATURE} Becomes ${service.name}; the init runs it at each start.
export PATH=${SYSTEM_PATH}
_log=${quote(paths.log)}
_starts=${quote(paths.starts)}

${PROCESS_FUNCTIONS}

${PARSING_FUNCTIONS}

# Copied and truncated in place: behind a pipe, the program would die with its logger.
trim_log() {
  [ "$(stat -L -c %s "$_log")" -gt ${LOG_LIMIT_BYTES} ] || return 0
  (umask 077 && tail -c ${LOG_LIMIT_BYTES} "$_log" >"$_log.1")
  true >"$_log"
}

mkdir -p ${RUN_DIR} ${quote(dirname(paths.log))}
(umask 077 && true >>"$_log") && command exec >>"$_log" 2>&1
cd /

# A supervisor that was killed leaves its process behind.
end "$_starts"
{ identify $$ && head -n 1 "$_starts"; } >"$_starts.new" 2>/dev/null
mv -f "$_starts.new" "$_starts"

(while trim_log && sleep ${LOG_CHECK_SECONDS} && kill -0 $$; do :; done) </dev/null >/dev/null 2>&1 &

/bin/sh ${quote(paths.prepare)}

load ${quote(paths.environment)} defaults
${service.environmentFiles.map((path) => `load ${quote(path)}`).join('\n')}

for _rest in ${service.argumentVariables.map((name) => `"$${name}"`).join(' ')}; do
  while skip_blanks && [ -n "$_rest" ]; do
    take word
    set -- "$@" "$_taken"
  done
done
exec ${commandLine([service.program, ...service.arguments])} "$@"
`;
}
