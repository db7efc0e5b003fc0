import type { Interfaces } from '@oclif/core';

const TRUE = /^(1|t|true)$/i;
const FALSE = /^(0|f|false)$/i;

/** kubeadm's flag parser takes `--flag=true` and `--flag=false` for a switch, and `-v=5`; oclif's does not. */
export function normalise(argv: string[], flags: Interfaces.FlagInput): string[] {
  return argv.flatMap((word) => {
    const [, dashes, name = '', value = ''] = /^(--?)([\w-]+)=(.*)$/s.exec(word) ?? [];
    const [long, flag] = Object.entries(flags).find(([key, { char }]) => (dashes === '-' ? char : key) === name) ?? [];
    if (!flag) return [word];
    if (flag.type === 'option') return [`--${long}=${value}`];
    if (FALSE.test(value)) return flag.allowNo ? [`--no-${long}`] : [];
    return [TRUE.test(value) ? `--${long}` : word];
  });
}

/** What must be known before the flags are parsed, so that even a wrong command line gets its error in the format asked for. */
export interface EarlyFlags {
  json: boolean;
  verbosity: number;
}

export function earlyFlags(argv: string[]): EarlyFlags {
  const words = argv.map((word, index) => (/^--?v$/.test(word) ? `${word}${argv[index + 1]}` : word));
  const level = words.flatMap((word) => /^--?v=?(\d+)$/.exec(word)?.[1] ?? []).at(0);
  return { json: argv.includes('--json'), verbosity: Number(level ?? 0) };
}
