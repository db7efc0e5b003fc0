// What no tool can beat: the same programs started by hand, on a fresh host that has all the files of one that joined.
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../../test/lab/host.ts';
import type { Round } from './round.ts';

const FILES = 'etc/kubernetes var/lib/kubelet/pki var/lib/kubelet/*.yaml var/lib/kubelet/*.env';
const MANIFESTS = 'etc/kubernetes/manifests';

/** Takes the host out of the cluster, and gives its replacement, for which a pod waits. */
async function replace({ cp, observe, freshHost }: Round, joined: Host): Promise<Host> {
  const { name, address } = joined;
  const input = await joined.must(`cd /; tar -c ${FILES} | base64`);
  await joined.must('nodeboot reset --force');
  await joined.destroy();
  await cp.kubectl('delete', 'node', name, '--ignore-not-found');
  await cp.kubectl('delete', 'pods', '--all-namespaces', '--force', `--field-selector=spec.nodeName=${name}`);

  const host = await freshHost(name, Number(address.split('.').at(-1)));
  await observe('podWaits', host);
  await observe('settled', cp);
  await host.must('base64 -d | tar -x -C /', { input });
  return host;
}

async function secondsUntilPodRuns(
  { observe }: Round,
  host: Host,
  rest = async (): Promise<void> => {},
): Promise<number> {
  const from = performance.now();
  await Promise.all([host.must('systemctl start kubelet'), observe('waitingPodRuns', host), rest()]);
  return (performance.now() - from) / 1000;
}

export async function workerByHand(round: Round, joined: Host): Promise<number> {
  return secondsUntilPodRuns(round, await replace(round, joined));
}

/** Each component starts as soon as the one that it needs works. Unlike a join, it waits only for the API and the pod. */
export async function controlPlaneByHand(round: Round, joined: Host): Promise<number> {
  const { cp, observe } = round;
  const host = await replace(round, joined);
  await host.must(`mv /${MANIFESTS}/kube-* /etc/kubernetes`);
  await cp.etcdctl('member', 'add', host.name, '--learner', `--peer-urls=https://${host.address}:2380`);
  const start = (name: string): Promise<void> =>
    rename(join(host.rootfs, 'etc/kubernetes', `${name}.yaml`), join(host.rootfs, MANIFESTS, `${name}.yaml`));

  return secondsUntilPodRuns(round, host, async () => {
    await observe('learnerIsPromoted', host);
    await start('kube-apiserver');
    await observe('answers', host);
    await Promise.all(['kube-controller-manager', 'kube-scheduler'].map(start));
    await observe('votesAndServes', host);
  });
}
