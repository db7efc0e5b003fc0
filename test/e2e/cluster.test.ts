import { describe, expect, test } from 'vitest';
import {
  configPath,
  expectNodeReady,
  expectPodRuns,
  fetchAcrossNodes,
  initCluster,
  joinCluster,
  printedJoinArguments,
  writeClusterConfig,
} from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';

const nodeNames = async (cp: Host) =>
  (await cp.kubectl('get', 'nodes', '-o', 'jsonpath={.items[*].metadata.name}')).split(' ');
const cgroupDriver = async (host: Host) =>
  /^cgroupDriver: (\w+)/m.exec(await host.read('/var/lib/kubelet/config.yaml'))?.[1];

describe('init on systemd, and join on OpenRC, with containerd 2', () => {
  const shared = sharedLab(async (lab) => {
    const [cp, worker] = await Promise.all([
      lab.host('cp', { containerd: 2 }),
      lab.host('worker', { init: 'openrc', containerd: 2 }),
    ]);
    const { stdout } = await initCluster(cp);
    const afterInit = await nodeNames(cp);
    await worker.must(['nodeboot', 'join', ...printedJoinArguments(stdout)]);
    return { lab, cp, worker, afterInit, afterJoin: await nodeNames(cp) };
  });

  test('each Node is registered by the time its command returns', () => {
    expect(shared()).toMatchObject({ afterInit: ['cp'], afterJoin: ['cp', 'worker'] });
  });

  test('each Node reports containerd 2', async () => {
    const versions = 'jsonpath={.items[*].status.nodeInfo.containerRuntimeVersion}';
    expect(await shared().cp.kubectl('get', 'nodes', 'cp', 'worker', '-o', versions)).toMatch(
      /^containerd:\/\/2\.\S+ containerd:\/\/2\.\S+$/,
    );
  });

  test('each node has the cgroup driver that suits it', async () => {
    const { cp, worker } = shared();
    expect([await cgroupDriver(cp), await cgroupDriver(worker)]).toEqual(['systemd', 'cgroupfs']);
  });

  test('a pod on one node fetches from a Service on the other, by its DNS name', async () => {
    const { page } = await fetchAcrossNodes(shared().cp, { from: 'cp', to: 'worker' });
    expect(page).toBe('Hello from worker');
  });

  test('real kubeadm joins too', async () => {
    const { lab, cp } = shared();
    await joinCluster(await lab.host('classic'), cp, { tool: 'kubeadm' });
    await expectPodRuns(cp, 'classic');
  });
});

describe('init on OpenRC', () => {
  const shared = sharedLab(async (lab) => ({ lab, cp: await lab.host('cp', { init: 'openrc' }) }));

  test('works one phase at a time', async () => {
    const { cp } = shared();
    await writeClusterConfig(cp);
    const phases = [
      'preflight',
      'certs all',
      'kubeconfig all',
      'etcd local',
      'control-plane all',
      'kubelet-start',
      'wait-control-plane',
      'upload-config all',
      'mark-control-plane',
      'bootstrap-token',
      'kubelet-finalize all',
      'addon all',
      'show-join-command',
    ];
    for (const phase of phases) await cp.must(`nodeboot init phase ${phase} --config ${configPath}`);

    await expectPodRuns(cp);
    expect(await cp.kubectl('get', 'node', 'cp', '-o', 'jsonpath={.spec.taints[*].key}')).toContain('control-plane');
  });

  test('reset leaves nothing running, and deletes nothing across a mount point', async () => {
    const { cp } = shared();
    const mountPoint = '/var/lib/kubelet/pods/some-pod/volumes/host/data';
    await cp.write('/srv/data/precious', 'kept');
    // The kubelet removes the folder of an unknown pod, unless something is mounted in it.
    await eventually(() => cp.must(`mkdir -p ${mountPoint}; mount --bind /srv/data ${mountPoint}`));

    const preview = await cp.must('nodeboot reset --dry-run');
    expect(preview).toContain(`umount ${mountPoint}`);
    expect(preview).not.toContain('precious');
    await cp.must('nodeboot reset --force');

    expect(await cp.read('/srv/data/precious')).toBe('kept');
    expect((await cp.sh('pgrep -l "^(kube|etcd|coredns)"')).stdout).toBe('');
    expect((await cp.sh('find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f')).stdout).toBe('');
  });

  test('init works again after the reset, also with --serial', async () => {
    const { cp } = shared();
    const { output } = await initCluster(cp, { args: ['--serial'] });

    expect(output).not.toMatch(/systemctl|journalctl/);
    await expectPodRuns(cp);
  });

  test("a systemd host joins, keeping its distribution's service and its owner's settings", async () => {
    const { lab, cp } = shared();
    const worker = await lab.host('worker', {
      files: { '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--max-pods=42\n' },
    });
    await worker.packageKubelet();

    await joinCluster(worker, cp, { args: ['--serial'] });

    await expectPodRuns(cp, 'worker');
    expect(await cgroupDriver(worker)).toBe('systemd');
    expect(await cp.kubectl('get', 'node', 'worker', '-o', 'jsonpath={.status.capacity.pods}')).toBe('42');
  });
});

describe('a cluster that real kubeadm made on systemd', () => {
  const shared = sharedLab(async (lab) => {
    const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker', { init: 'openrc' })]);
    await initCluster(cp, { tool: 'kubeadm' });
    return { cp, worker };
  });

  test('takes in an OpenRC host, whose kubelet could not run with the stored cgroup driver', async () => {
    const { cp, worker } = shared();
    await joinCluster(worker, cp);

    await expectNodeReady(cp, 'worker');
    await expectPodRuns(cp, 'worker');
    expect([await cgroupDriver(cp), await cgroupDriver(worker)]).toEqual(['systemd', 'cgroupfs']);
  });
});
