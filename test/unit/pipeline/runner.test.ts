import { expect, test } from 'vitest';
import { failed } from '../../../src/model/failure.ts';
import { changedIf } from '../../../src/model/outcome.ts';
import { nested, optional } from '../../../src/pipeline/phase.ts';
import { runWorkflow } from '../../../src/pipeline/runner.ts';
import { fakeHost } from '../support/fake-host.ts';

function step(name: string, ms: number, after: string[] = [], fails = false) {
  const run = async ({ host }) => {
    await host.clock.sleep(ms);
    if (fails) throw failed('command-failed', `${name} broke`);
    return changedIf(true);
  };
  return { name, summary: name, after, run };
}

const tree = [
  step('first', 10),
  { name: 'group', summary: 'group', after: ['first'], phases: [step('slow', 30), step('quick', 5)] },
  step('middle', 10, ['group/slow']),
  step('last', 10, ['middle']),
];

/** Each phase as `name status start-end`, in the order in which they ended. */
async function run(phases, selection = {}, heldBack = {}) {
  const host = fakeHost();
  const ended: string[] = [];
  const emit = ({ result }: { type: string; result? }) =>
    result && ended.push(`${result.name} ${result.status} ${result.startMs}-${result.startMs + result.ms}`);
  const controls = { host, emit, stop: () => host.stop() };
  const error = await runWorkflow({ command: 'toy', phases, heldBack }, { host }, controls, selection).catch(
    (thrown) => thrown,
  );
  return { ended, error };
}

test('each phase starts as soon as those that it comes after are done', async () => {
  expect((await run(tree)).ended).toEqual([
    'first changed 0-10',
    'group/quick changed 10-15',
    'group/slow changed 10-40',
    'middle changed 40-50',
    'last changed 50-60',
  ]);
});

test('every phase waits for a check, without naming it', async () => {
  const phases = [step('early', 5), { ...step('check', 10), isCheck: true }];
  expect((await run(phases)).ended).toEqual(['check changed 0-10', 'early changed 10-15']);
});

test('--serial runs one at a time, in declared order where the edges allow', async () => {
  const { ended } = await run(tree, { serial: true }, { 'group/quick': ['middle'] });
  expect(ended).toEqual([
    'first changed 0-10',
    'group/slow changed 10-40',
    'middle changed 40-50',
    'group/quick changed 50-55',
    'last changed 55-65',
  ]);
});

test('order passes through a skipped phase', async () => {
  expect((await run(tree, { skip: ['middle', 'group/quick'] })).ended.slice(-2)).toEqual([
    'middle skipped 40-40',
    'last changed 40-50',
  ]);
});

test('a phase that is asked for pulls in no other, and skipping beats asking', async () => {
  expect((await run(tree, { only: 'last' })).ended).toEqual(['last changed 0-10']);
  expect((await run(tree, { only: 'group/all', skip: ['group/slow'] })).ended).toEqual([
    'group/slow skipped 0-0',
    'group/quick changed 0-5',
  ]);
});

test('an unknown name is refused before any work, with the nearest one', async () => {
  const { ended, error } = await run(tree, { skip: ['midle'] });
  expect(ended).toEqual([]);
  expect(error).toMatchObject({ kind: 'invalid', findings: [{ remedies: [{ text: 'The nearest is "middle".' }] }] });
});

test('a failure aborts its siblings, waits for them, and is the error', async () => {
  const { ended, error } = await run([step('breaks', 5, [], true), step('sibling', 20), step('never', 1, ['breaks'])]);
  expect(ended).toEqual(['breaks failed 0-5', 'sibling aborted 0-20']);
  expect(error.message).toBe('breaks broke');
});

test('edges hold within a nested group', async () => {
  const group = nested({ name: 'outer', summary: 'outer', phases: [step('b', 5, ['a']), step('a', 5)] });
  expect((await run([group])).ended).toEqual(['outer/a changed 0-5', 'outer/b changed 5-10']);
});

test('a cycle is an error, and not a run that did nothing', async () => {
  expect((await run([step('a', 1, ['b']), step('b', 1, ['a'])])).error.message).toMatch(/wait for each other: a, b/);
});

test('an edge that names no phase is an error before any work, unless it is optional', async () => {
  const first = step('first', 10);
  for (const { ended, error } of [
    await run([first, step('last', 10, ['frist'])]),
    await run([first], {}, { first: ['frist'] }),
    await run([first], {}, { frist: ['first'] }),
  ]) {
    expect(error.message).toContain('toy has no phase "frist"');
    expect(ended).toEqual([]);
  }
  const { ended } = await run([first, step('last', 10, ['absent', 'first'].map(optional))]);
  expect(ended).toEqual(['first changed 0-10', 'last changed 10-20']);
});
