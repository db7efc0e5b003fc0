import { expect, test } from 'vitest';
import { unusedFlags } from '../../commands/support/command-line.ts';
import { indexCommands } from '../../scripts/command-index.ts';
import { kubernetesPrograms } from '../lab/programs.ts';
import { documented } from './support/documented.ts';
import { helpTree } from './support/help-tree.ts';

/** nodeboot's commands by name, with their flags. An argument with set choices counts as one command for each. */
async function ownTree() {
  const tree = new Map<string, string[]>();
  for (const cached of await indexCommands()) {
    const flags = Object.entries(cached.flags).flatMap(([name, { char, aliases = [] }]) => [
      ...[name, ...aliases].map((long) => `--${long}`),
      `-${char}`,
    ]);
    const choices = Object.values(cached.args)[0]?.options ?? [];
    for (const id of [cached.id, ...cached.aliases, ...cached.hiddenAliases].map((each) => each.replaceAll(':', ' '))) {
      for (const name of [id, ...choices.map((choice) => `${id} ${choice}`)])
        tree.set(name, [...flags, ...Object.keys(unusedFlags(cached.id)).map((long) => `--${long}`), '--help', '-h']);
    }
  }
  return tree;
}

const quoted = (cell = '') => [...cell.matchAll(/`(.+?)`/g)].map(([, text]) => text!);

test('every command, phase and flag of kubeadm is taken, or is documented as lacking', async () => {
  const kubeadm = `${await kubernetesPrograms()}/kubeadm`;
  const [theirs, ours] = await Promise.all([helpTree(kubeadm), ownTree()]);
  expect(theirs.length).toBeGreaterThan(70);
  const gaps = theirs.flatMap(({ path, flags: described }) => {
    const [command, flags] = [path.join(' '), described.flatMap(({ long, short }) => (short ? [long, short] : [long]))];
    const taken = ours.get(command);
    const lacking = taken ? flags.filter((flag) => !taken.includes(flag)) : [command];
    return lacking.map((what) => ({ what, on: command }));
  });

  const known = documented('Flags and commands that nodeboot lacks').flatMap(([lacking, on]) =>
    quoted(lacking).flatMap((what) => (on === 'All' ? [''] : quoted(on)).map((prefix) => ({ what, prefix }))),
  );
  const covers = (entry, gap) => entry.what === gap.what && gap.on.startsWith(entry.prefix);
  expect(
    gaps.filter((gap) => !known.some((entry) => covers(entry, gap))).map(({ what, on }) => `${on}: ${what}`),
  ).toEqual([]);
  expect(known.filter((entry) => !gaps.some((gap) => covers(entry, gap)))).toEqual([]);
});
