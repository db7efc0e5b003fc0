import { expect, test } from 'vitest';
import { poll, pollAtMost } from '../../../src/host/wait.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';

test('a wait asks often at first, and leaves a slow host alone later', async () => {
  const host = fakeHost();
  const asked: number[] = [];
  const looked: number[] = [];
  await poll(fakeContext(host), {
    what: 'a slow server',
    timeoutMs: 240_000,
    until: async () => asked.push(host.clock.elapsed()) > 0 && host.clock.elapsed() > 200_000,
    watch: {
      async look() {
        looked.push(host.clock.elapsed());
        return {};
      },
      explainTimeout: async () => undefined,
    },
  });

  const gapAfter = (times: number[], ms: number) => {
    const index = times.findIndex((time) => time >= ms);
    return Math.round(times[index + 1] - times[index]);
  };
  expect([gapAfter(asked, 15_000), gapAfter(looked, 15_000)]).toEqual([50, 500]);
  expect([gapAfter(asked, 150_000), gapAfter(looked, 150_000)]).toEqual([3000, 3000]);
});

test.for([
  [3000, true, 3],
  [60_000, false, 10],
] as const)('a wait of at most 10 s, for what holds after %d ms, gives %s', async ([afterMs, holds, seconds]) => {
  const host = fakeHost();
  const until = async () => host.clock.elapsed() >= afterMs || { progress: 'not yet' };
  expect(await pollAtMost(fakeContext(host), { what: 'a server', timeoutMs: 10_000, until })).toBe(holds);
  expect(Math.round(host.clock.elapsed() / 1000)).toBe(seconds);
});
