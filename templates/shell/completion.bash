# shellcheck shell=bash
_nodeboot_table() {
@TABLE@
}

_nodeboot() {
  local choices flags valued word typed='' current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
  _nodeboot_table ''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _nodeboot_table "$typed$word" && typed="$typed$word "
  done
  # bash makes three words of --flag=value.
  [[ $current == = ]] && current=
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}
  [[ $current == -* ]] && choices=("${flags[@]}")
  for word in "${valued[@]}"; do
    [[ $word == "$previous="* ]] && choices=("${word#*=}")
  done
  # shellcheck disable=SC2207 # The words hold no blanks, and bash 3 has no mapfile.
  COMPREPLY=($(compgen -W "${choices[*]}" -- "$current"))
}

complete -o default -F _nodeboot nodeboot
