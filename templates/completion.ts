// Completion scripts hold all that they offer, so a key press never has to start nodeboot.
import { commandLine } from '../src/model/shell.ts';

interface Word {
  name: string;
  summary: string;
}

interface Flag extends Word {
  short?: string;
  /** Absent for a switch, and empty where any value will do. */
  values?: string[];
}

/** What may follow the words of `path`. */
export interface Completion {
  path: string;
  words: Word[];
  flags: Flag[];
}

/** The body of a function that sets `choices`, `flags` and `valued` for a path, and fails for one that is unknown. */
function table(completions: Completion[], show: (word: Word) => string): string {
  const cases = completions.map(({ path, words, flags }) => {
    const valued = flags.flatMap(({ name, short, values }) =>
      values ? [name, ...(short ? [short] : [])].map((spelling) => `${spelling}=${values.join(' ')}`) : [],
    );
    const arrays = Object.entries({ choices: words.map(show), flags: flags.map(show), valued });
    return `    '${path}') ${arrays.map(([name, items]) => `${name}=(${commandLine(items)})`).join('; ')} ;;`;
  });
  return ['  case $1 in', ...cases, '    *) return 1 ;;', '  esac'].join('\n');
}

export function bashCompletion(completions: Completion[]): string {
  return `_nodeboot_table() {
${table(completions, ({ name }) => name)}
}

_nodeboot() {
  local choices flags valued word typed= current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]}
  _nodeboot_table ''
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _nodeboot_table "$typed$word" && typed="$typed$word "
  done
  # bash makes three words of --flag=value.
  [[ $current == = ]] && current=
  [[ $previous == = ]] && previous=\${COMP_WORDS[COMP_CWORD-2]}
  [[ $current == -* ]] && choices=("\${flags[@]}")
  for word in "\${valued[@]}"; do
    [[ $word == "$previous="* ]] && choices=("\${word#*=}")
  done
  COMPREPLY=($(compgen -W "\${choices[*]}" -- "$current"))
}

complete -o default -F _nodeboot nodeboot
`;
}

export function zshCompletion(completions: Completion[]): string {
  return `#compdef nodeboot

_nodeboot_table() {
${table(completions, ({ name, summary }) => (summary ? `${name}:${summary}` : name))}
}

_nodeboot() {
  local -a choices flags valued
  local word typed= previous=\${words[CURRENT-1]}
  _nodeboot_table ''
  for word in "\${(@)words[2,CURRENT-1]}"; do
    _nodeboot_table "$typed$word" && typed="$typed$word "
  done
  compset -P 1 '--*=' && previous=\${IPREFIX%=}
  [[ $PREFIX == -* ]] && choices=("\${flags[@]}")
  for word in "\${valued[@]}"; do
    [[ $word == "$previous="* ]] && choices=(\${=word#*=})
  done
  _describe nodeboot choices || _files
}

# From fpath this file is the function's body; sourced, it registers the function.
if [[ \${funcstack[1]} == _nodeboot ]]; then _nodeboot "$@"; else compdef _nodeboot nodeboot; fi
`;
}
