import { existsSync } from 'node:fs';
import { execa } from 'execa';
import { expect } from 'vitest';
import { expectPodRuns, initCluster } from '../lab/cluster.ts';
import { initNames } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { labsFolder } from '../lab/lab.ts';

test.for(initNames)(
  'a %s host has its images, and loses only what is volatile in a power cut',
  async (init, { lab }) => {
    const host = await lab.host('one', { init, family: 'dual' });
    await host.must('touch /root/kept /run/lost; iptables -N LOST');

    await host.powerCut();

    expect(await host.must('ctr -n k8s.io images list -q')).toContain('kube-apiserver');
    expect([await host.exists('/root/kept'), await host.exists('/run/lost')]).toEqual([true, false]);
    expect(await host.must('iptables -S')).not.toContain('LOST');
    await host.must(['busybox', 'ping', '-c1', lab.gateway.address6]);
  },
);

test('a power cut ends a frozen process too', { timeout: 60_000 }, async ({ lab }) => {
  const host = await lab.host('one', { init: 'none' });
  await host.must(`cd /sys/fs/cgroup; [ ! -d freezer ] || cd freezer; mkdir cold; cd cold
    setsid sleep 1000 </dev/null >/dev/null 2>&1 &
    # Frozen any sooner, it would keep this command's output open.
    until grep -qx sleep /proc/$!/comm; do sleep 0.05; done
    echo $! >cgroup.procs
    if [ -e freezer.state ]; then echo FROZEN >freezer.state; else echo 1 >cgroup.freeze; fi`);

  await host.powerCut();

  expect((await host.sh('pgrep -f "^sleep 1000"')).stdout).toBe('');
});

test('a command in the background can be watched and signalled', async ({ lab }) => {
  const running = lab.gateway.start(['sh', '-c', 'echo ready; sleep 100; echo late']);
  await running.waitForLine(/ready/);
  await running.signal('SIGKILL', { group: true });
  expect(await running.result).toMatchObject({ status: 137, stdout: 'ready\n' });
});

test('real kubeadm boots a cluster from the registry and behind the load balancer', async ({ lab }) => {
  const registry = await lab.registry();
  const host = await lab.host('cp', { registry, images: ['busybox'] });
  const { endpoint } = await lab.loadBalancer([host]);
  const cluster = { imageRepository: registry.address, controlPlaneEndpoint: endpoint };

  await initCluster(host, { tool: 'kubeadm', config: { cluster } });

  await expectPodRuns(host);
});

test('nothing is left of a lab whose owner was killed', async () => {
  const script = `import { Lab } from './test/lab/lab.ts';
    const lab = await Lab.create();
    await lab.host('one');
    console.log(lab.id);
    process.kill(process.pid, 'SIGKILL');`;
  const { stdout: id } = await execa({ reject: false })`node --import tsx --input-type=module -e ${script}`;
  expect(id).toMatch(/^nbl-/);

  await eventually(() => !existsSync(`${labsFolder}/${id}`));

  const traces = await execa({ reject: false })`find /run/netns /sys/fs/cgroup -name ${`${id}*`}`;
  expect(traces.stdout).toBe('');
  expect((await execa`cat /proc/mounts`).stdout).not.toContain(id);
});
