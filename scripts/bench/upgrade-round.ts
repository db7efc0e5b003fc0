// One tool's turn at an upgrade: a control plane on systemd and a worker on OpenRC, kubelets and etcd included.
import { setTimeout as sleep } from 'node:timers/promises';
import { expectPodRuns, initCluster, joinCluster, kubeadmLeniency, type Tool } from '../../test/lab/cluster.ts';
import { release } from '../../test/lab/disks.ts';
import { etcdHealthPatch, etcdImages, newerEtcd, olderEtcd, type EtcdImage } from '../../test/lab/etcd-images.ts';
import { eventually } from '../../test/lab/eventually.ts';
import type { Host, HostOptions } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { defaultKubernetes } from '../../test/lab/programs.ts';
import type { Sample } from './measures.ts';
import { startObserver } from './observe.ts';
import { thenDestroy } from './then-destroy.ts';

const OLD_VERSION = '1.33.4';
const PATCHES = '/root/patches';
/** A new kubelet replaces the static pods a few seconds after its start, and that counts too. */
const SETTLE_MS = 15_000;

async function expectEtcd(cp: Host, { version }: EtcdImage): Promise<void> {
  const status = await cp.etcdctl('endpoint', 'status');
  if (!status.includes(version)) throw new Error(`etcd is not ${version}: ${status}`);
}

export async function runUpgradeRound(tool: Tool, hostOptions: HostOptions): Promise<Sample> {
  const lab = await Lab.create();
  const options = {
    ...hostOptions,
    kubernetes: OLD_VERSION,
    moreImages: [(await release()).images, await etcdImages()],
  };
  const withPatch = (name: string, text: string): HostOptions => ({
    ...options,
    files: { ...options.files, [`${PATCHES}/${name}`]: text },
  });
  const [cp, worker] = await Promise.all([
    lab.host('cp', withPatch('etcd.json', etcdHealthPatch)),
    lab.host('worker', { ...withPatch('kubeletconfiguration.yaml', 'cgroupDriver: cgroupfs\n'), init: 'openrc' }),
  ]);
  const { observe, stop } = await startObserver(cp);
  // kubeadm has to be told the worker's cgroup driver.
  const patches = tool === 'kubeadm' ? ['--patches', PATCHES] : [];

  const upgradeKubelet = async (host: Host): Promise<void> => {
    await host.installKubernetes(defaultKubernetes, ['kubelet']);
    if (tool === 'nodeboot') await host.must('nodeboot upgrade node --ignore-preflight-errors=NodeDrained');
    else if (host === cp) await host.must('systemctl restart kubelet');
    else await host.must(`kubeadm upgrade node ${patches.join(' ')}; rc-service kubelet restart`);
  };
  const measure = async (): Promise<Sample> => {
    const config = { cluster: { etcd: { local: { imageTag: undefined } } }, init: { patches: { directory: PATCHES } } };
    await initCluster(cp, { tool, config });
    await expectEtcd(cp, olderEtcd);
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
      `--patches=${PATCHES}`,
      // The tags make the step look like two.
      ...(tool === 'kubeadm' ? kubeadmLeniency : ['--ignore-preflight-errors=EtcdVersion']),
    ]);
    await upgradeKubelet(cp);
    await sleep(SETTLE_MS);
    await observe('settled', cp);
    await upgradeKubelet(worker);
    const versions = (): Promise<string> => cp.kubectl('get', 'nodes', '-o', 'jsonpath={..kubeletVersion}');
    await eventually(async () => !(await versions()).includes(OLD_VERSION));
    await cp.kubectl('get', 'configmap/witness', `pod/${pod}`);
    await expectEtcd(cp, newerEtcd);
    return { 'upgrade-downtime': await observe('secondsDown', cp) };
  };
  return thenDestroy(lab, () => measure().finally(stop));
}
