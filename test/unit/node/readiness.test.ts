import { expect, test } from 'vitest';
import { readyForControllers } from '../../../src/node/readiness.ts';
import { fakeHost } from '../support/fake-host.ts';

const apiServer = (readyz: number) => ({
  raw: async (path: string) =>
    path === '/readyz' ? { status: readyz, body: '[-]poststarthook/rbac failed' } : { status: 200, body: '' },
});

test('the controllers start while the API server makes its roles, unless the host is slow', async () => {
  const { clock } = fakeHost();
  const hasRoom = readyForControllers(clock);

  await clock.sleep(6000);
  expect(await hasRoom(apiServer(500))).toBe(true);

  await clock.sleep(60_000);
  expect(await hasRoom(apiServer(500))).toEqual({ progress: 'it is not ready until poststarthook/rbac passes' });
  expect(await hasRoom(apiServer(200))).toBe(true);
});
