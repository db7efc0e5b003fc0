// kubeadm's flag syntax, which is that of Go's pflag. oclif's parser gets the one spelling that it knows.

export type FlagTable = Record<
  string,
  { type: 'boolean' | 'option'; char?: string; multiple?: boolean; allowNo?: boolean; options?: readonly string[] }
>;

export interface ReadFlags {
  /** The words for oclif, by the flag's long name. A switch that is off has none. */
  flags: Map<string, string[]>;
  args: string[];
  errors: string[];
}

const TRUE = /^(1|t|true)$/i;
const FALSE = /^(0|f|false)$/i;

export const HELP_FLAG: FlagTable = { help: { type: 'boolean', char: 'h' } };

/** Takes `--flag=false`, `-fy`, `-ojson` and `-v=5`. The last value of a flag counts, unless it takes a list. */
export function readFlags(argv: string[], table: FlagTable): ReadFlags {
  const [rest, known] = [[...argv], new Map(Object.entries(table))];
  const read: ReadFlags = { flags: new Map(), args: [], errors: [] };

  function take(name: string, value: string | undefined, word: string): void {
    const flag = known.get(name);
    const negated = known.get(name.replace(/^no-/, ''));
    if (!flag && negated?.allowNo && value === undefined) read.flags.set(name.slice(3), [word]);
    else if (flag?.type === 'option') {
      const text = value ?? rest.shift();
      const earlier = flag.multiple ? (read.flags.get(name) ?? []) : [];
      if (text === undefined) read.errors.push(`--${name} needs a value.`);
      // An empty value, as from an unset variable, is none of the choices and counts as no value.
      else if (text === '' && flag.options) read.flags.set(name, earlier);
      else read.flags.set(name, [...earlier, `--${name}=${text}`]);
    } else if (flag && TRUE.test(value ?? 'true')) read.flags.set(name, [`--${name}`]);
    else if (flag && FALSE.test(value ?? '')) read.flags.set(name, flag.allowNo ? [`--no-${name}`] : []);
    else if (flag) read.errors.push(`--${name} takes true or false, or no value.`);
    else read.errors.push(`There is no flag ${word.replace(/=.*/s, '')}.`);
  }

  function takeShort(letters: string, word: string): void {
    const [name = '', flag] = [...known].find(([, { char }]) => char === letters[0]) ?? [];
    const after = letters.slice(1);
    if (/^=./s.test(after)) return take(name, after.slice(1), word);
    take(name, flag?.type === 'option' ? after || undefined : undefined, word);
    if (flag?.type === 'boolean' && after) takeShort(after, `-${after}`);
  }

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (word === '--') read.args.push(...rest.splice(0));
    else if (name !== undefined) take(name, value, word);
    else if (/^-./s.test(word)) takeShort(word.slice(1), word);
    else read.args.push(word);
  }
  return read;
}
