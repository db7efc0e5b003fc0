import '../support/simulation/memoize.ts';
import { test } from 'vitest';
import { expectEachToFinish } from '../support/simulation/interruptions.ts';
import { cleanHost, hostToJoin, World } from '../support/simulation/world.ts';

// interruption.full.test.ts tries all of init's effects.
test('init, stopped here and there, is finished by running it again', { timeout: 300_000 }, async () => {
  await expectEachToFinish(cleanHost(), 'init', { oneIn: 5 });
});

test('join, stopped at any effect, is finished by running it again', { timeout: 300_000 }, async () => {
  const { state, flags } = await hostToJoin();
  await expectEachToFinish(state, 'join', { flags });
});

test('reset, stopped at any effect, is finished by running it again', { timeout: 300_000 }, async () => {
  const world = new World(cleanHost());
  await world.run('init');
  await expectEachToFinish(world.state(), 'reset');
});
