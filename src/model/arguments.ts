import type { Argument } from './config.ts';

/** The value that a program would use: the last one of that name. */
export function argumentValue(list: Argument[] | undefined, name: string): string | undefined {
  return list?.findLast((argument) => argument.name === name)?.value;
}

/** Reads the `--name=value` and `--name value` words of a command line. Kubernetes takes `_` in a name for `-`. */
export function parseArguments(words: string[]): Argument[] {
  return words.flatMap((word, index) => {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) return [];
    const next = words[index + 1];
    return [
      { name: name.replaceAll('_', '-'), value: value ?? (next === undefined || next.startsWith('-') ? 'true' : next) },
    ];
  });
}
