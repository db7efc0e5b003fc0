// A share of each property. properties.full.test.ts tries every case.
import '../support/simulation/memoize.ts';
import { describe, expect, test } from 'vitest';
import * as disturbances from '../support/simulation/disturbances.ts';
import { expectEditsToSurvive } from '../support/simulation/random-edits.ts';

const timeout = 300_000;

test('each random edit survives a random change, or that is refused with nothing changed', { timeout }, async () => {
  const { applied, refused } = await expectEditsToSurvive(30);
  expect(Math.min(applied, refused)).toBeGreaterThan(2);
});

describe.each(Object.entries(disturbances.SCENARIOS))('%s', { timeout }, (_name, scenario) => {
  test('is finished by a rerun, wherever it is killed', async () => {
    expect(await disturbances.expectEachKillToFinish(scenario, 'nodeboot', 137)).toBeGreaterThan(50);
  });

  test('never falls back on defaults, whichever read fails', async () => {
    expect(await disturbances.expectEachFailedReadToBeSafe(scenario, 'kubeadm', 29)).toBeGreaterThan(20);
  });
});
