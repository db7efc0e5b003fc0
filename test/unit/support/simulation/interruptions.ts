import fc from 'fast-check';
import { expect } from 'vitest';
import { meaningOf } from './meaning.ts';
import { textOf, World, type State } from './world.ts';

const SEED = 20_261_225;
const KEPT = ['ca.crt', 'etcd/ca.crt', 'front-proxy-ca.crt', 'sa.key'].map((name) => `/etc/kubernetes/pki/${name}`);

/** The run is made once, and the state is taken before each of its effects: that is all a dead process leaves. */
async function interruptions(start: State, command, flags = {}) {
  const coins = fc.sample(fc.boolean(), { seed: SEED, numRuns: 50_000 });
  const toss = () => coins.pop()!;
  const world = new World(start);
  const found = new Map<string, { what: string; state: State }>();
  const contents = new Map<object, number>();
  const numbered = (thing: object) => contents.get(thing) ?? contents.set(thing, contents.size).size - 1;
  let count = 0;
  world.beforeEffect = (effect) => {
    count++;
    const fates = { 'kill -9': undefined, 'a power cut': () => false, 'a power cut that spares some writes': toss };
    for (const [fate, reachedDisk] of Object.entries(fates)) {
      const state = world.state(reachedDisk);
      // Many effects leave the same state behind, and one rerun speaks for them all.
      const files = [...state.entries].filter(([, { type }]) => type !== 'removed');
      const key = JSON.stringify([
        files
          .map(([path, entry]) => `${path} ${entry.type === 'file' && entry.content.length && numbered(entry.content)}`)
          .toSorted(),
        [...state.objects.values()].map(numbered),
        state.kubeletRuns,
      ]);
      if (!found.has(key)) found.set(key, { what: `${fate} before effect ${count}, ${effect}`, state });
    }
  };
  expect((await world.run(command, flags)).failure).toBeUndefined();
  return { undisturbed: meaningOf(world.state()), cases: [...found.values()] };
}

/** With `oneIn`, only that share of the interruptions is tried, spread over the whole run. */
export async function expectEachToFinish(start: State, command, { flags = {}, oneIn = 1 } = {}) {
  const { undisturbed, cases } = await interruptions(start, command, flags);
  expect(cases.length).toBeGreaterThan(20);
  for (const { what, state } of cases.filter((_, index) => index % oneIn === 0)) {
    const world = new World(state);
    expect((await world.run(command, flags)).failure, what).toBeUndefined();
    expect(meaningOf(world.state()), what).toEqual(undisturbed);
    if (command === 'reset') continue;
    for (const path of KEPT.filter((kept) => textOf(state.entries, kept)))
      expect(world.read(path), what).toBe(textOf(state.entries, path));
    // Drift is how a finished node tells of a certificate that its CA did not sign, or that is not its key's.
    expect(await world.run(command, flags), what).toMatchObject({ changed: [], ids: [] });
  }
}
