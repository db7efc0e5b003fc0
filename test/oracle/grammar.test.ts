// Command lines built from kubeadm's own help. Neither tool runs them: each only says which command it would run.
import { Parser } from '@oclif/core';
import fc from 'fast-check';
import { expect } from 'vitest';
import { readCommandLine } from '../../commands/support/command-line.ts';
import { commandLine } from '../../src/model/shell.ts';
import { test } from '../lab/fixture.ts';
import { kubernetesPrograms } from '../lab/programs.ts';
import { allCommands } from '../unit/support/commands.ts';
import { documented } from './support/documented.ts';
import { helpTree, type HelpCommand, type HelpFlag } from './support/help-tree.ts';

const SEED = Number(process.env.NODEBOOT_SEED ?? 14);
const LINES = Number(process.env.NODEBOOT_GRAMMAR_LINES ?? 250);
/** Values that are also names of commands, where the type allows any text. */
const TEXTS = ['x', 'phase', 'all', 'a=b', 'two words', '', '-'];
const VALUES = { int32: ['6443'], Level: ['2'], duration: ['1h'], moduleSpec: ['a=1'], mapStringString: ['a=b'] };
const WRONG = [['--no-such-flag'], ['--no-such-flag=1'], ['-Z'], ['---v=1'], ['-config', 'x']];

function spellings({ long, short, type }: HelpFlag, command: string): fc.Arbitrary<string[]> {
  const names = short ? [long, short] : [long];
  if (!type) {
    const ends = ['', '', '', '=true', '=false', '=1', '=F', '=TRUE', '=yes', '='];
    return fc.constantFrom(...names.flatMap((name) => ends.map((end) => [name + end])));
  }
  const values = long === '--output' && command === 'version' ? ['json'] : (VALUES[type] ?? TEXTS);
  const forms = (value: string) => [
    [long, value],
    [`${long}=${value}`],
    ...(short && value ? [[short, value], [`${short}=${value}`], [short + value]] : []),
  ];
  return fc.constantFrom<string[]>(...values.flatMap(forms));
}

function linesOf({ path, flags }: HelpCommand): fc.Arbitrary<string[]> {
  const own = flags.filter(({ long }) => !['--help', '--rootfs'].includes(long));
  const flag = fc.oneof(
    { weight: 12, arbitrary: fc.oneof(...own.map((one) => spellings(one, path.join(' ')))) },
    { weight: 1, arbitrary: fc.constantFrom(...WRONG) },
  );
  const placed = fc.array(fc.tuple(fc.nat(path.length + 1), flag), { maxLength: 4 });
  return placed.map((all) => {
    const at = (place: number) =>
      all.flatMap(([chosen, words]) => (Math.min(chosen, path.length) === place ? words : []));
    return [...path.flatMap((word, place) => [...at(place), word]), ...at(path.length)];
  });
}

const commands = await allCommands();

async function oursFor(words: string[]): Promise<string> {
  const { id, argv, errors } = readCommandLine(words, commands);
  const found = commands.findCommand(id);
  if (!found || errors.length > 0) return 'refused';
  // kubeadm checks values, and asks for required flags, only after the point where this test stops it.
  const parse = async (text: string) => text;
  const lenient = { parse, allowStdin: false, required: false, dependsOn: undefined, options: undefined };
  const withParser = (definitions: object, more: object) =>
    Object.fromEntries(Object.entries(definitions).map(([name, one]) => [name, { ...one, ...more }]));
  const [flags, args] = [withParser(found.flags, lenient), withParser(found.args, { parse, ignoreStdin: true })];
  const parsed = await Parser.parse(argv, { flags, args, strict: found.strict }).catch(() => undefined);
  if (!parsed) return 'refused';
  // These are commands in kubeadm.
  return [...id.split(':'), ...(id === 'certs:renew' ? parsed.argv : [])].join(' ');
}

/**
 * With `--help`, kubeadm parses the flags and names the command. With a `--rootfs` that does not exist, it also checks
 * the arguments, and stops before it acts.
 */
const ASK = `ask() {
  kubeadm "$@" --rootfs=/absent 2>&1 </dev/null | grep -q 'unable to chroot' || { echo refused; return; }
  echo "$(kubeadm "$@" --help | sed -n '/^Usage:/ { n; s/^  kubeadm *//; s/ *[[<A-Z].*//; p; }')"
}`;

test(`kubeadm and nodeboot take the same command lines (seed ${SEED})`, async ({ lab }) => {
  const [tree, host] = await Promise.all([
    kubernetesPrograms().then((folder) => helpTree(`${folder}/kubeadm`)),
    lab.host('node', { images: false }),
  ]);
  const lacking = documented('Flags and commands that nodeboot lacks').map(([what]) => what!.replaceAll('`', ''));
  const shared = tree.filter(({ path }) => ![...lacking, 'completion'].includes(path.join(' ')));
  const lines = fc.sample(fc.oneof(...shared.map(linesOf)), { seed: SEED, numRuns: LINES });

  await host.write('/root/ask.sh', [ASK, ...lines.map((words) => `ask ${commandLine(words)}`)].join('\n'));
  const runs = new Set(tree.map(({ path }) => path.join(' ')));
  // A group of commands, with no command, prints its help or fails.
  const theirs = (await host.sh('sh /root/ask.sh')).stdout
    .split('\n')
    .map((name) => (runs.has(name) ? name : 'refused'));
  const ours = await Promise.all(lines.map(oursFor));

  const results = lines.map((words, index) => ({
    line: commandLine(words),
    kubeadm: theirs[index],
    nodeboot: ours[index],
  }));
  const switches = new Set(tree.flatMap(({ flags }) => flags.flatMap(({ long, type }) => (type ? [] : long))));
  // The documented difference: a switch may stand between a group of phases and the phase.
  const hasSwitchInPhase = (words: string[], command = '') =>
    / phase \S+ \S/.test(command) &&
    words.slice(0, words.lastIndexOf(command.split(' ').at(-1)!)).some((word) => switches.has(word));
  const differences = results.filter(
    ({ kubeadm, nodeboot }, index) =>
      kubeadm !== nodeboot && !(kubeadm === 'refused' && hasSwitchInPhase(lines[index]!, nodeboot)),
  );
  expect(differences).toEqual([]);
  const refused = results.filter(({ kubeadm }) => kubeadm === 'refused').length;
  expect(Math.min(refused, LINES - refused)).toBeGreaterThan(LINES / 10);
});
