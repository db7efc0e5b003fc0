// The README's table, a test for each row. test/unit/readme.test.ts sees that no row lacks one.
import { expect } from 'vitest';
import * as cluster from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { succeeded } from '../lab/running.ts';

const INIT = ['init', '--config', cluster.configPath];
const IMPATIENT = { timeouts: { kubeletHealthCheck: '5s', controlPlaneComponentHealthCheck: '5s' } };
const kubeadm = (...args: string[]) => ['kubeadm', ...args, ...cluster.kubeadmLeniency];
const shared = sharedLab(async (lab) => ({ lab, made: {} as { kubeadm?: Host; nodeboot?: Host } }));

async function killOnceEtcdRuns(host: Host, argv: string[]) {
  const running = host.start(argv);
  await eventually(() => host.must('pgrep -x etcd'), { intervalMs: 100 });
  await running.signal('SIGKILL');
  expect((await running.result).status).not.toBe(0);
}

test('The init is runit, s6, SysV or none', async ({ lab }) => {
  // init-adapters.full.test.ts runs nodeboot's init under each of them.
  for (const init of ['runit', 's6', 'sysv', 'none'] as const) {
    const host = await lab.host(init, { init });
    await cluster.writeClusterConfig(host, { init: IMPATIENT, cluster: { encryptionAlgorithm: 'ECDSA-P256' } });
    expect(await host.run(kubeadm(...INIT))).toMatchObject({
      status: 1,
      output: expect.stringContaining('not healthy after 5'),
    });
    expect((await host.sh('pgrep -x kubelet')).status).toBe(1);
    succeeded(await host.nodeboot('init', 'phase', 'kubelet-start', '--config', cluster.configPath));
    await eventually(() => host.must('curl -sf 127.0.0.1:10248/healthz'));
    await host.destroy();
  }
});

test('The kubelet is given a flag that it lacks', async ({ lab }) => {
  const [theirs, ours] = await Promise.all([lab.host('theirs'), lab.host('ours')]);
  const nodeRegistration = { kubeletExtraArgs: [{ name: 'network-plugin', value: 'cni' }] };
  await cluster.writeClusterConfig(theirs, { init: { ...IMPATIENT, nodeRegistration } });
  await cluster.writeClusterConfig(ours, { init: { nodeRegistration } });
  await theirs.packageKubelet();
  const { output } = await theirs.run(kubeadm(...INIT));
  expect(output).toContain('not healthy after 5');
  expect(output).not.toContain('network-plugin');
  expect((await ours.nodeboot(...INIT)).stderr).toMatch(/--network-plugin[\s\S]*cluster.yaml, line \d+/);
});

test('`init` is killed half way, and run again', async () => {
  const { lab, made } = shared();
  const [theirs, ours] = await Promise.all([lab.host('theirs'), lab.host('ours')]);
  for (const host of [theirs, ours]) await cluster.writeClusterConfig(host);
  await theirs.packageKubelet();
  await killOnceEtcdRuns(theirs, kubeadm(...INIT));
  expect((await theirs.run(kubeadm(...INIT))).output).toContain('kube-apiserver.yaml already exists');
  await theirs.destroy();
  await killOnceEtcdRuns(ours, ['nodeboot', ...INIT]);
  succeeded(await ours.nodeboot(...INIT));
  await cluster.expectPodRuns(ours);
  made.nodeboot = ours;
});

test('`init` is run again on a working node', async () => {
  const { lab, made } = shared();
  expect(JSON.parse(succeeded(await made.nodeboot!.nodeboot(...INIT, '--json')).stdout).changed).toBe(false);
  await made.nodeboot!.destroy();
  made.kubeadm = await lab.host('cp');
  await cluster.initCluster(made.kubeadm, { tool: 'kubeadm' });
  expect((await made.kubeadm.run(kubeadm(...INIT))).output).toContain('Port 6443 is in use');
});

test('An OpenRC host joins a systemd cluster', async () => {
  const { lab, made } = shared();
  const [theirs, ours] = await Promise.all(['w1', 'w2'].map((name) => lab.host(name, { init: 'openrc' })));
  await cluster.joinCluster(ours!, made.kubeadm!);
  await cluster.expectPodRuns(made.kubeadm!, 'w2');
  await theirs!.packageKubelet();
  // It reports success or waits on, by whether it catches the kubelet between two crashes.
  theirs!.start(kubeadm('join', ...(await cluster.joinArguments(made.kubeadm!))));
  await eventually(() => theirs!.must('grep -rq "systemd not running on this host" /var/log/kubelet*'));
});
