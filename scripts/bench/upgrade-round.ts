// One tool's turn at an upgrade: a control plane on systemd and a worker on OpenRC, kubelets included.
import { setTimeout as sleep } from 'node:timers/promises';
import { expectPodRuns, initCluster, joinCluster, kubeadmLeniency, type Tool } from '../../test/lab/cluster.ts';
import { eventually } from '../../test/lab/eventually.ts';
import type { Host, HostOptions } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { defaultKubernetes } from '../../test/lab/programs.ts';
import type { Sample } from './measures.ts';
import { startObserver } from './observe.ts';

const OLD_VERSION = '1.33.4';
/** A new kubelet replaces the static pods a few seconds after its start, and that counts too. */
const SETTLE_MS = 15_000;

export async function runUpgradeRound(tool: Tool, hostOptions: HostOptions): Promise<Sample> {
  const lab = await Lab.create();
  const options = { ...hostOptions, kubernetes: OLD_VERSION };
  const files = { '/root/patches/kubeletconfiguration.yaml': 'cgroupDriver: cgroupfs\n' };
  const [cp, worker] = await Promise.all([
    lab.host('cp', options),
    lab.host('worker', { ...options, init: 'openrc', files }),
  ]);
  const { observe, stop } = await startObserver(cp);
  // kubeadm has to be told the worker's cgroup driver.
  const patches = tool === 'kubeadm' ? ['--patches', '/root/patches'] : [];

  const upgradeKubelet = async (host: Host): Promise<void> => {
    await host.installKubernetes(defaultKubernetes, ['kubelet']);
    if (tool === 'nodeboot') await host.must('nodeboot upgrade node');
    else if (host === cp) await host.must('systemctl restart kubelet');
    else await host.must(`kubeadm upgrade node ${patches.join(' ')}; rc-service kubelet restart`);
  };
  try {
    await initCluster(cp, { tool });
    await joinCluster(worker, cp, { tool, args: patches });
    await cp.kubectl('create', 'configmap', 'witness');
    const pod = await expectPodRuns(cp, 'worker');
    await Promise.all([cp, worker].map((host) => host.installKubernetes(defaultKubernetes, ['kubeadm'])));
    await observe('settled', cp);

    await observe('countsDowntime', cp);
    await cp.must([
      tool,
      'upgrade',
      'apply',
      `v${defaultKubernetes}`,
      '--yes',
      ...(tool === 'kubeadm' ? kubeadmLeniency : []),
    ]);
    await upgradeKubelet(cp);
    await sleep(SETTLE_MS);
    await observe('settled', cp);
    await upgradeKubelet(worker);
    const versions = (): Promise<string> => cp.kubectl('get', 'nodes', '-o', 'jsonpath={..kubeletVersion}');
    await eventually(async () => !(await versions()).includes(OLD_VERSION));
    await cp.kubectl('get', 'configmap/witness', `pod/${pod}`);
    return { 'upgrade-downtime': await observe('secondsDown', cp) };
  } catch (error) {
    console.error(await lab.logs());
    throw error;
  } finally {
    stop();
    await lab.destroy();
  }
}
