#compdef nodeboot

_nodeboot_table() {
@TABLE@
}

_nodeboot() {
  local -a choices flags valued
  local word typed= previous=${words[CURRENT-1]}
  _nodeboot_table ''
  for word in "${(@)words[2,CURRENT-1]}"; do
    _nodeboot_table "$typed$word" && typed="$typed$word "
  done
  compset -P 1 '--*=' && previous=${IPREFIX%=}
  [[ $PREFIX == -* ]] && choices=("${flags[@]}")
  for word in "${valued[@]}"; do
    [[ $word == "$previous="* ]] && choices=(${=word#*=})
  done
  _describe nodeboot choices || _files
}

# From fpath this file is the function's body; sourced, it registers the function.
if [[ ${funcstack[1]} == _nodeboot ]]; then _nodeboot "$@"; else compdef _nodeboot nodeboot; fi
