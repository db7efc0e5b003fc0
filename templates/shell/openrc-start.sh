# shellcheck shell=sh disable=SC2034 # OpenRC reads these variables.
## OpenRC calls this after it has read conf.d and the init script, so these settings win.
start() {
  # The launcher adds these itself, at each respawn and without a shell's help.
  # shellcheck disable=SC2043 # The placeholder becomes several words.
  for words in @ARGUMENT_VALUES@; do
    case $command_args in
      *"${words:-no words}"*) command_args="${command_args%%"$words"*} ${command_args#*"$words"}" ;;
    esac
  done
  export @ARGUMENT_VARIABLES@
  command=/bin/sh
  command_args="@LAUNCHER@ $command_args"
  respawn_delay=1
  respawn_max=0
  : "${retry:=TERM/10/KILL/5}"
  # A start that was asked for follows no exit. A process that is left over stays on record, for the launcher to end.
  # shellcheck disable=SC2015 # The last command is for either test failing.
  { read -r last _ <@STARTS@; } 2>/dev/null && [ -d "/proc/$last" ] || rm -f @STARTS@
  default_start
}
