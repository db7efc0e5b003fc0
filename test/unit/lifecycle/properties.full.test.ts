import '../support/simulation/memoize.ts';
import { describe, expect, test } from 'vitest';
import * as disturbances from '../support/simulation/disturbances.ts';
import { expectEditsToSurvive } from '../support/simulation/random-edits.ts';

const timeout = 30 * 60_000;

test('each random edit survives a random change, or that is refused with nothing changed', { timeout }, async () => {
  const { applied, refused } = await expectEditsToSurvive(400);
  expect(Math.min(applied, refused)).toBeGreaterThan(30);
});

// A kill tries the journal hardest, and a failed read a node that has none. The other pairs get a share.
describe.each(Object.entries(disturbances.SCENARIOS))('%s', (_name, scenario) => {
  test('is finished by a rerun, wherever it is killed', { timeout }, async () => {
    expect(await disturbances.expectEachKillToFinish(scenario, 'nodeboot')).toBeGreaterThan(50);
    await disturbances.expectEachKillToFinish(scenario, 'kubeadm', 23);
  });

  test('never falls back on defaults, whichever read fails', { timeout }, async () => {
    expect(await disturbances.expectEachFailedReadToBeSafe(scenario, 'kubeadm')).toBeGreaterThan(20);
    await disturbances.expectEachFailedReadToBeSafe(scenario, 'nodeboot', 7);
  });
});
