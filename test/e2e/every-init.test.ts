import { initCluster, expectPodRuns, joinCluster } from '../lab/cluster.ts';
import { initNames } from '../lab/disks.ts';
import { test } from '../lab/fixture.ts';
import { expectNoSystemdWords, reboot } from './support/any-init.ts';
import { BUSYBOX_WITH_SHIM } from './support/distribution-services.ts';

test('one cluster has a worker of each init running a pod, and again after a power cut', async ({ lab }) => {
  const [cp, ...workers] = await Promise.all([
    lab.host('cp'),
    ...initNames.map((init) => lab.host(`${init}-worker`, { init })),
  ]);
  await workers.find(({ init }) => init === 'openrc')!.must(BUSYBOX_WITH_SHIM);
  await initCluster(cp);

  await Promise.all(
    workers.map(async (worker) => {
      const joined = await joinCluster(worker, cp, { args: ['-v=5'] });
      if (worker.init !== 'systemd') expectNoSystemdWords(joined);
      await expectPodRuns(cp, worker.name);
      await reboot(worker, joined);
      await expectPodRuns(cp, worker.name);
    }),
  );
});
