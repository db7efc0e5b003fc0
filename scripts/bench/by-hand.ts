// Roughly the floor: the same programs started by hand with every file ready, each as soon as the one that it needs
// works. Where a measure waits for the command's return, this waits for the same proofs that the node works.
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { configPath } from '../../test/lab/cluster.ts';
import type { Host } from '../../test/lab/host.ts';
import type { Round } from './round.ts';

const FILES = 'etc/kubernetes var/lib/kubelet/pki var/lib/kubelet/*.yaml var/lib/kubelet/*.env';
const MANIFESTS = 'etc/kubernetes/manifests';
const HOLD_BACK = `mv /${MANIFESTS}/kube-* /etc/kubernetes`;
/** The controllers, and then kube-proxy and a Service. */
const UNTIL_WORKING = `for url in https://127.0.0.1:10257/healthz https://127.0.0.1:10259/readyz http://127.0.0.1:10256/livez https://10.96.0.1/livez; do
  until curl -fsk --connect-timeout 0.1 -o /dev/null $url; do sleep 0.05; done
done`;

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
  await host.must('base64 -d | tar -x -C /; sync', { input });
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

function startPods({ rootfs }: Host, ...names: string[]): Promise<unknown> {
  const move = (file: string): Promise<void> =>
    rename(join(rootfs, 'etc/kubernetes', file), join(rootfs, MANIFESTS, file));
  return Promise.all(names.map((name) => move(`kube-${name}.yaml`)));
}

export async function controlPlaneByHand(round: Round, joined: Host): Promise<number> {
  const { cp, observe } = round;
  const host = await replace(round, joined);
  await host.must(HOLD_BACK);
  await cp.etcdctl('member', 'add', host.name, '--learner', `--peer-urls=https://${host.address}:2380`);

  return secondsUntilPodRuns(round, host, async () => {
    await observe('learnerIsPromoted', host);
    await startPods(host, 'apiserver');
    await observe('hasRoles', host);
    await startPods(host, 'controller-manager', 'scheduler');
    await observe('votesAndServes', host);
    await host.must(UNTIL_WORKING);
  });
}

export async function initByHand({ cp, observe }: Round): Promise<number> {
  const phase = (name: string): string => `nodeboot init phase ${name} --config ${configPath}`;
  const apply = (file: string): Promise<string> =>
    cp.must(`kubectl --kubeconfig /etc/kubernetes/super-admin.conf create --validate=false -f ${file}`);
  await cp.must(`${['certs all', 'kubeconfig all', 'kubelet-start'].map(phase).join('\n')}
    systemctl stop kubelet
    ${['etcd local', 'control-plane all'].map(phase).join('\n')}
    for name in kube-proxy coredns; do ${phase('addon $name --print-manifest')} >$name.yaml; done
    ${HOLD_BACK}; sync`);
  await startPods(cp, 'apiserver');

  const from = performance.now();
  await cp.must('systemctl start kubelet');
  await observe('hasRoles', cp);
  await startPods(cp, 'controller-manager', 'scheduler');
  await observe('votesAndServes', cp);
  await apply('kube-proxy.yaml');
  await cp.must(UNTIL_WORKING);
  const [seen] = await Promise.all([observe('podRuns', cp), apply('coredns.yaml')]);
  return (seen - from) / 1000;
}
