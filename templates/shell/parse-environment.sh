# shellcheck shell=sh
## Environment files hold users' text. They are parsed by systemd's rules, and never run.
_newline='
'
_blank=" @TAB_AND_CR@$_newline"

skip_blanks() {
  _rest=${_rest#"${_rest%%[!"$_blank"]*}"}
}

# Moves a "value" (to the end of its line) or a "word" from $_rest to $_taken, minus its quotes and escapes.
take() {
  _taken='' _quote='' _gap=''
  while [ -n "$_rest" ]; do
    _plain=${_rest%%[\\\"\'"$_blank"]*}
    _char=${_plain:-${_rest%"${_rest#?}"}}
    _rest=${_rest#"$_char"}
    case $1:$_quote:$_char in
      word::["$_blank"] | "value::$_newline") return ;;
      value::["$_blank"]) _gap=${_taken:+$_gap$_char} && continue ;;
      *:"$_quote:$_quote") _quote='' && continue ;;
      word::[\"\']) _quote=$_char && continue ;;
      value::[\"\']) [ -z "$_taken" ] && _quote=$_char && continue ;;
      value:\':\\) ;;
      *:\\)
        _char=${_rest%"${_rest#?}"} _rest=${_rest#?}
        case $1:$_quote:$_char in
          value:*:"$_newline") continue ;;
          value:\":[!\"\\\$\`]) _char=\\$_char ;;
        esac
        ;;
    esac
    _taken=$_taken$_gap$_char _gap=''
  done
}

# Exports a file's variables. With "defaults", those that are set already stay, in upper or lower case:
# HTTPS_PROXY would hide a user's https_proxy.
load() {
  [ -r "$1" ] || return 0
  _rest=$(cat "$1")$_newline _before=$(env)
  while skip_blanks && [ -n "$_rest" ]; do
    _rest=${_rest#export }
    _name=${_rest%%[="$_newline"]*}
    case $_name in
      '' | [0-9]* | *[!A-Za-z0-9_]* | "${_rest%%"$_newline"*}") _rest=${_rest#*"$_newline"} && continue ;;
    esac
    _rest=${_rest#*=}
    take value
    # shellcheck disable=SC2015 # The last command is for either test failing.
    [ "$2" = defaults ] && printf '%s\n' "$_before" | grep -qi "^$_name=" || export "$_name=$_taken"
  done
}
