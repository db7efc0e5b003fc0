import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { initWorkflow } from '../../../phases/init/workflow.ts';
import { flatten } from '../../../src/pipeline/plan.ts';
import { main } from '../../../commands/support/main.ts';
import { TOPICS } from '../../../commands/support/topics.ts';
import { indexCommands } from '../../../scripts/command-index.ts';

const index = await indexCommands();

vi.mock('nodeboot:commands', async () => {
  const { indexCommands } = await import('../../../scripts/command-index.ts');
  const load = () => expect.unreachable('help loads no command');
  return { commands: (await indexCommands()).map((cached) => ({ cached, load })) };
});
vi.mock('../../../commands/support/standard-output.ts', () => ({ withCheckedOutput: (command) => command() }));

async function printed(...argv: string[]) {
  const log = vi.spyOn(process.stdout, 'write').mockImplementation(() => true);
  onTestFinished(() => log.mockRestore());
  log.mockClear();
  expect(await main(argv)).toBe(0);
  return stripVTControlCharacters(log.mock.calls.join(''));
}

/** The names in the left column of some sections. */
function listed(page: string, headers: string): string[] {
  const sections = [...page.matchAll(new RegExp(`^(?:${headers})\n((?: .*\n?|\n)+)`, 'gm'))];
  return sections.flatMap(([, body]) => [...body.matchAll(/^ {2}(\S+(?: \S+)*)/gm)].map(([, name]) => name));
}

test('every page lists each of its subcommands once, and has no Markdown', async () => {
  const names = [...Object.keys(TOPICS), ...index.filter(({ hidden }) => !hidden).map(({ id }) => id)];
  const paths = [...new Set(names)].map((id) => id.split(':'));
  expect(paths.length).toBeGreaterThan(100);
  for (const path of [[], ...paths]) {
    const page = await printed(...path, '--help');
    expect(page).toContain(['$ nodeboot', ...path].join(' '));
    expect(page).not.toMatch(/`|\*\*|\]\(|^ *#+ |\.{4}/m);
    const children = paths.filter((other) => other.slice(0, -1).join() === path.join());
    expect(listed(page, 'TOPICS|COMMANDS').toSorted()).toEqual(children.map((child) => child.join(' ')).toSorted());
  }
});

test('a workflow lists its phases in order, as --skip-phases takes them', async () => {
  const phases = listed(await printed('init', '--help'), 'PHASES');
  expect(phases).toEqual(flatten(initWorkflow.phases).map(({ path }) => path));
  expect(phases).toEqual(expect.arrayContaining(['preflight', 'certs', 'certs/ca']));
});

test.for([
  ['help', '--help'],
  ['-h upgrade', 'upgrade --help'],
  ['help token create', 'token create --help'],
  ['init --config x -h', 'init --help'],
])('"%s" prints the same page as "%s"', async ([typed, plain]) => {
  expect(await printed(...typed.split(' ').filter(Boolean))).toBe(await printed(...plain.split(' ')));
});
