// Completion scripts hold all that they offer, so a key press never has to start nodeboot.
import { commandLine } from '../src/model/shell.ts';
import { renderShell } from './shell/render.ts';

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
  return renderShell('completion.bash', { TABLE: table(completions, ({ name }) => name) });
}

export function zshCompletion(completions: Completion[]): string {
  const show = ({ name, summary }: Word): string => (summary ? `${name}:${summary}` : name);
  return renderShell('completion.zsh', { TABLE: table(completions, show) });
}
