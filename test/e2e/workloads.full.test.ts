import { expect } from 'vitest';
import { initCluster } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import * as support from './doctor/support.ts';

const { apply, diagnosis, doctor } = support;

test('doctor explains the troubles of first workloads', async ({ lab }) => {
  const cp = await lab.host('cp');
  await initCluster(cp);
  await apply(
    cp,
    support.waitingForDatabase('cp'),
    support.crashingAfterInit('cp'),
    support.systemdBesidePause('cp'),
    support.claim('uploads'),
    support.claim('archive', { storageClassName: 'manual' }),
    support.hostPathVolume('blog', '/mnt/data'),
    support.hostPathVolume('wiki', '/mnt/data/'),
  );
  const stuck = await diagnosis(cp, 'workload-stuck-in-init', 'Cluster DNS answers');
  expect(stuck).toMatch(/default\/shop.*wait-for-db.*waiting for db/);
  expect(await diagnosis(cp, 'workload-crash-after-init')).toMatch(
    /smtp.*migrate.*do not run again.*stale lock file.*new pod/,
  );
  expect(await diagnosis(cp, 'workload-init-not-pid-1')).toMatch(
    /shareProcessNamespace.*(alternative telinit implementation|required argument missing)/,
  );

  const { findings, errors } = await doctor(cp);
  const causes = Object.fromEntries(findings.map(({ id, cause }) => [id, cause]));
  expect(causes['claim-no-default-class']).toMatch(/default\/uploads/);
  expect(causes['claim-no-volume']).toMatch(/default\/archive.*blog, wiki.*size/);
  expect(causes['volume-path-shared']).toMatch(/blog, wiki share the path \/mnt\/data,/);
  expect(errors).toEqual([]);
});
