// No false failure: NODEBOOT_HEALTHY_INITS (20) inits in a row, over the inits, every third with all cores busy.
import { availableParallelism } from 'node:os';
import { expect } from 'vitest';
import { configPath, expectPodRuns, writeClusterConfig } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';

const INITS = ['systemd', 'openrc', 'runit', 's6', 'sysv'] as const;
const count = Number(process.env.NODEBOOT_HEALTHY_INITS ?? 20);

for (let round = 0; round < count; round++) {
  const init = INITS[round % INITS.length];
  const busy = round % 3 === 1;
  test(`healthy init ${round + 1} of ${count}, under ${init}${busy ? ', with all cores busy' : ''}`, async ({
    lab,
  }) => {
    const host = await lab.host('cp', { init });
    await writeClusterConfig(host);
    // They end with the lab.
    const loops = busy ? availableParallelism() * 2 : 0;
    for (let loop = 0; loop < loops; loop++)
      await lab.gateway.must('(while :; do :; done) </dev/null >/dev/null 2>&1 &');

    const result = await host.nodeboot('init', '--config', configPath);
    expect(result.status, result.output).toBe(0);
    await expectPodRuns(host);
    const doctor = await host.nodeboot('doctor');
    expect(doctor.status, doctor.output).toBe(0);
  });
}
