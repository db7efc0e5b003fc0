import { expect } from 'vitest';
import { expectPodRuns, fetchAcrossNodes, initCluster, joinCluster } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';

test('a systemd control plane and an OpenRC worker are both back after a power cut', async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker', { init: 'openrc' })]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  await expectPodRuns(cp, 'worker');

  await Promise.all([cp.powerCut(), worker.powerCut()]);

  const { page } = await fetchAcrossNodes(cp, { from: 'worker', to: 'cp' });
  expect(page).toBe('Hello from cp');
});
