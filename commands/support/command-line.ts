// Finds the command in a command line as kubeadm does, wherever its flags stand.
import type { Interfaces } from '@oclif/core';
import { HELP_FLAG, readFlags, type FlagTable } from './argv.ts';

export type Commands = Pick<Interfaces.Config, 'findCommand' | 'findTopic'>;

export interface CommandLine {
  typed: string[];
  /** The command or the group of commands, as oclif names it. Empty for the program itself. */
  id: string;
  /** The words that follow it, for oclif's parser. */
  argv: string[];
  /** After a group, the word that is none of its commands. Empty if there is none. */
  nextWord: string;
  errors: string[];
  asksForHelp: boolean;
  /** The flags that kubeadm takes here and has no use for. */
  unused: string[];
}

const ALIASES = new Map([['certificates', 'certs']]);
const [SWITCH, OPTION] = [{ type: 'boolean' }, { type: 'option' }] as const;
const EVERYWHERE: FlagTable = { ...HELP_FLAG, json: SWITCH, events: SWITCH, v: { ...OPTION, char: 'v' } };
const UNUSED: [commands: RegExp, flags: FlagTable][] = [
  [/^/, { vmodule: OPTION }],
  [/^config\b|^token$|^token:generate/, { kubeconfig: OPTION }],
  [/^token$|^token:(generate|list)/, { 'dry-run': SWITCH }],
  [/^config:(validate|migrate)/, { 'allow-experimental-api': SWITCH }],
  [/^(token:list|config:images:list|certs:check-expiration|upgrade:plan)$/, { 'show-managed-fields': SWITCH }],
];

export function unusedFlags(id: string): FlagTable {
  return Object.fromEntries(UNUSED.flatMap(([commands, flags]) => (commands.test(id) ? Object.entries(flags) : [])));
}

function flagsOf(commands: Commands, id: string): FlagTable {
  return { ...EVERYWHERE, ...unusedFlags(id), ...(commands.findCommand(id)?.flags as FlagTable | undefined) };
}

/** The first word that is neither a flag nor a flag's value. A flag that is no switch of this group has a value. */
function firstWord(words: string[], flags: FlagTable): number {
  const switches = Object.entries(flags).flatMap(([name, { type, char }]) =>
    type === 'boolean' ? [`--${name}`, `--no-${name}`, `-${char}`] : [],
  );
  for (let index = 0; index < words.length && words[index] !== '--'; index++) {
    const word = words[index] ?? '';
    if (!word.startsWith('-')) return index;
    if (/^(--[^=]+|-[^-])$/.test(word) && !switches.includes(word)) index++;
  }
  return -1;
}

export function readCommandLine(typed: string[], commands: Commands): CommandLine {
  let [id, words, word] = ['', typed, ''];
  for (;;) {
    const index = firstWord(words, flagsOf(commands, id));
    word = words[index] ?? '';
    const child = id ? `${id}:${word}` : (ALIASES.get(word) ?? word);
    if (child === 'help') words = words.with(index, '--help');
    else if (!/^[\w-]+$/.test(word) || !(commands.findCommand(child) ?? commands.findTopic(child))) break;
    else [id, words] = [child, words.toSpliced(index, 1)];
  }

  const { flags, args, errors } = readFlags(words, flagsOf(commands, id));
  const isOwn = (name: string): boolean =>
    name in (commands.findCommand(id)?.flags ?? {}) || ['json', 'events'].includes(name);
  const given = [...flags].filter(([, spelled]) => spelled.length > 0);
  return {
    typed,
    id,
    argv: [
      ...given.flatMap(([name, spelled]) => (isOwn(name) ? spelled : [])),
      ...(args.length > 0 ? ['--', ...args] : []),
    ],
    nextWord: word,
    errors,
    asksForHelp: given.some(([name]) => name === 'help'),
    unused: given.flatMap(([name]) => (name in unusedFlags(id) && !isOwn(name) ? `--${name}` : [])),
  };
}
