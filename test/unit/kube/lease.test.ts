import { expect, test } from 'vitest';
import { ApiError } from '../../../src/kube/api-error.ts';
import { takeLease } from '../../../src/kube/lease.ts';
import { errorFinding } from '../../../src/model/finding.ts';
import { fakeContext } from '../support/fake-host.ts';

const claim = { holder: 'cp1', command: 'reconfigure', patienceMs: 0 };

/** The other holder renews every 5 s, until `diesAt`. */
function heldBy(holderIdentity: string, { diesAt = Infinity, clockOffMs = 0 } = {}) {
  const context = fakeContext();
  const { clock } = context.host;
  const start = clock.now();
  const other = () => {
    const renewTime = new Date(
      start + clockOffMs + Math.min(diesAt, clock.elapsed() - (clock.elapsed() % 5000)),
    ).toISOString();
    return { metadata: { annotations: { 'nodeboot/command': 'upgrade node' } }, spec: { holderIdentity, renewTime } };
  };
  const state: { ours?; deleted?: boolean; conflicts: number } = { conflicts: 0 };
  const api = {
    get: async () => state.ours ?? other(),
    async replace(lease) {
      if (state.conflicts-- > 0) throw new ApiError(errorFinding('api-refused', 'conflict'), 409);
      return (state.ours = lease);
    },
    delete: async () => (state.deleted = true),
  };
  return { context, clock, api: api as never, state };
}

test.for([0, -3_600_000])('a live holder is refused, with its clock off by %i ms', async (clockOffMs) => {
  const { context, api, state } = heldBy('cp2', { clockOffMs });
  await expect(takeLease(context, api, claim)).rejects.toMatchObject({
    kind: 'refused',
    message: '`nodeboot upgrade node` from cp2 is changing the cluster.',
  });
  expect(state.ours).toBeUndefined();
});

test('a holder is waited for, and waited out once it has died', async () => {
  const { context, api, clock, state } = heldBy('cp2', { diesAt: 20_000 });
  const { release } = await takeLease(context, api, { ...claim, patienceMs: 60_000 });
  expect(clock.elapsed()).toBeGreaterThanOrEqual(50_000);
  expect(state.ours.spec.holderIdentity).toBe('cp1');
  await release();
  expect(state.deleted).toBe(true);
});

test("a rerun takes its own Lease at once, and does not delete one that has become another's", async () => {
  const { context, api, clock, state } = heldBy('cp1');
  state.conflicts = 1;
  const { release } = await takeLease(context, api, claim);
  expect(clock.elapsed()).toBeLessThan(2000);
  state.ours.spec.holderIdentity = 'cp2';
  await release();
  expect(state.deleted).toBeUndefined();
});

test('a failed read is no reason to go ahead beside a holder, whose change may be what has the API down', async () => {
  const { context, api, clock, state } = heldBy('cp2');
  const { get } = api as { get: () => Promise<unknown> };
  const isDown = () => clock.elapsed() > 2000 && clock.elapsed() < 50_000;
  Object.assign(api, {
    get: () => (isDown() ? Promise.reject(new ApiError(errorFinding('api-refused', 'down'), 500)) : get()),
  });
  await expect(takeLease(context, api, { ...claim, patienceMs: 60_000 })).rejects.toMatchObject({ kind: 'refused' });
  expect(state.ours).toBeUndefined();
});
