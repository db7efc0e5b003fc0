import '../support/simulation/memoize.ts';
import { test } from 'vitest';
import { expectEachToFinish } from '../support/simulation/interruptions.ts';
import { cleanHost } from '../support/simulation/world.ts';

test('init, stopped at any effect, is finished by running it again', async () => {
  await expectEachToFinish(cleanHost(), 'init');
});
