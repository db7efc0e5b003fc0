import type { Command } from '@oclif/core';
import { indexCommands } from '../command-index.ts';
import { markdownTable, prose } from './markdown.ts';

type Cached = Command.Cached;

const PHASE = ':phase:';

export async function commandsPage(): Promise<string> {
  const all = (await indexCommands()).filter(({ hidden }) => !hidden);
  const commands = all.filter(({ id }) => !id.includes(PHASE)).toSorted((one, other) => (one.id < other.id ? -1 : 1));
  const globalFlags = Object.values(commands[0]?.flags ?? {}).filter(({ helpGroup }) => helpGroup === 'GLOBAL');
  const link = ({ id }: Cached): string => `[\`${wordsOf(id)}\`](#nodeboot-${id.replaceAll(':', '-')})`;
  return [
    '# Commands',
    markdownTable(
      ['Command', 'What it does'],
      commands.map((command) => [link(command), prose(command.summary ?? '')]),
    ),
    'Every command takes `--help`, and these flags:',
    flagTable(globalFlags),
    ...commands.flatMap((command) =>
      section(
        command,
        all.filter(({ id }) => id.startsWith(command.id + PHASE)),
      ),
    ),
  ].join('\n\n');
}

function section(command: Cached, phases: Cached[]): string[] {
  const name = `nodeboot ${wordsOf(command.id)}`;
  const args = Object.values(command.args).filter(({ hidden }) => !hidden);
  const flags = ownFlags(command);
  const usage = [name, ...args.map((arg) => (arg.required ? arg.name.toUpperCase() : `[${arg.name.toUpperCase()}]`))];
  const examples = (command.examples ?? []).map((example) => (typeof example === 'string' ? example : example.command));
  const shown = [
    `${usage.join(' ')}${command.strict === false ? '...' : ''}${flags.length > 0 ? ' [FLAGS]' : ''}`,
    ...examples,
  ];
  const rows = args.map((arg) => [`\`${arg.name.toUpperCase()}\``, prose(arg.description ?? '')]);
  return [
    `## ${name}`,
    prose([command.summary, command.description].filter(Boolean).join(' ')),
    [
      '```sh',
      ...shown.map((line) =>
        line.replaceAll('<%= config.bin %>', 'nodeboot').replaceAll('<%= command.id %>', wordsOf(command.id)),
      ),
      '```',
    ].join('\n'),
    ...(rows.length > 0 ? [markdownTable(['Argument', 'Meaning'], rows)] : []),
    ...(flags.length > 0 ? [flagTable(flags)] : []),
    ...(phases.length > 0 ? phaseSection(command, phases) : []),
  ];
}

function phaseSection(command: Cached, phases: Cached[]): string[] {
  const rows = phases
    .filter(({ id }) => !id.endsWith(':all'))
    .map(({ id, summary = '' }) => [
      `\`${id.slice(command.id.length + PHASE.length).replaceAll(':', '/')}\``,
      prose(summary),
    ]);
  const inherited = new Set(ownFlags(command).map(({ name }) => name));
  const added = new Map(
    phases
      .flatMap(ownFlags)
      .filter(({ name }) => !inherited.has(name))
      .map((flag) => [flag.name, flag]),
  );
  return [
    `Its phases follow. \`nodeboot ${wordsOf(command.id)} phase NAME\` runs one alone, with a space for each slash, and \`all\` after a group runs the group.`,
    markdownTable(['Phase', 'What it does'], rows),
    ...(added.size > 0 ? ['Some phases take more flags:', flagTable([...added.values()])] : []),
  ];
}

function ownFlags({ flags }: Cached): Command.Flag.Cached[] {
  return Object.values(flags).filter(({ hidden, helpGroup }) => !hidden && helpGroup !== 'GLOBAL');
}

function flagTable(flags: Command.Flag.Cached[]): string {
  const rows = flags
    .toSorted((one, other) => (one.name < other.name ? -1 : 1))
    .map((flag) => {
      const names = [flag.char && `-${flag.char}`, flag.name.length > 1 && `--${flag.name}`].filter(Boolean).join(', ');
      const meaning = prose(flag.summary ?? flag.description ?? '');
      if (flag.type === 'boolean') return [`\`${names}\``, meaning];
      const value = String(flag.helpValue ?? flag.options?.join('|') ?? 'VALUE');
      const preset = ['string', 'number'].includes(typeof flag.default)
        ? ` Default: \`${flag.default as string}\`.`
        : '';
      return [`\`${names} ${value}\``, meaning + preset];
    });
  return markdownTable(['Flag', 'Meaning'], rows);
}

function wordsOf(id: string): string {
  return id.replaceAll(':', ' ');
}
