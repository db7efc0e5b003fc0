// No false finding in NODEBOOT_HEALTHY_ROUNDS (20) clusters in a row, over the inits, every third with all cores busy.
import { availableParallelism } from 'node:os';
import { expect } from 'vitest';
import { configPath, expectPodRuns, joinArguments, writeClusterConfig } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';

const INITS = ['systemd', 'openrc', 'runit', 's6', 'sysv'] as const;
const count = Number(process.env.NODEBOOT_HEALTHY_ROUNDS ?? 20);
/** True of every test host. */
const OF_THE_LAB: string[] = [];
/** A real error, in which the kubelet races systemd and then waits ten seconds. */
const CGROUP_RACE = /^Still waiting: .* cgroups exist and are correctly applied.*/gm;

async function expectNoFinding(host: Host, ...args: string[]) {
  const { status, stdout, stderr } = await host.nodeboot(...args, '--json');
  expect(status, stderr).toBe(0);
  const findings = JSON.parse(stdout).findings.filter(
    ({ id, severity }) => severity !== 'info' && !OF_THE_LAB.includes(id),
  );
  expect.soft(findings, stderr).toEqual([]);
  expect.soft(stderr.replaceAll(CGROUP_RACE, '')).not.toContain('Still waiting');
}

for (let round = 0; round < count; round++) {
  const [first, second] = [round, round + 2].map((index) => INITS[index % INITS.length]);
  const busy = round % 3 === 1;
  test(`${round + 1} of ${count}: init under ${first}, join under ${second}${busy ? ', cores busy' : ''}`, async ({
    lab,
  }) => {
    const [cp, worker] = await Promise.all([lab.host('cp', { init: first }), lab.host('worker', { init: second })]);
    await writeClusterConfig(cp);
    // They end with the lab.
    const loops = busy ? availableParallelism() * 2 : 0;
    for (let loop = 0; loop < loops; loop++)
      await lab.gateway.must('(while :; do :; done) </dev/null >/dev/null 2>&1 &');

    await expectNoFinding(cp, 'init', '--config', configPath);
    await expectNoFinding(worker, 'join', ...(await joinArguments(cp)));
    // Neither command waits for CoreDNS, and doctor rightly says so until it is ready.
    await cp.kubectl('-n', 'kube-system', 'rollout', 'status', 'deployment/coredns', '--timeout=120s');
    await expectPodRuns(cp, worker.name);
    await Promise.all([cp, worker].map((host) => expectNoFinding(host, 'doctor')));
  });
}
