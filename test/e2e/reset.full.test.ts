import { expect } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { controlPlaneJoin, expectServes, initFirst, membersOf } from './support/control-planes.ts';

const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const NODE_DIRECTORIES = '/etc/kubernetes /var/lib/kubelet /var/lib/etcd /var/lib/nodeboot';

async function filesOn(host: Host, directories = NODE_DIRECTORIES): Promise<string[]> {
  return (await host.sh(`find ${directories} ! -type d | sort`)).stdout.split('\n').filter(Boolean);
}

async function expectClean(host: Host): Promise<void> {
  expect(await filesOn(host)).toEqual([]);
  expect(await host.must('ctr -n k8s.io containers ls -q')).toBe('');
}

test('resets at once, seconds after the joins, keep the quorum, and all at once finish', async ({ lab }) => {
  const hosts = await Promise.all([lab.host('cp1'), lab.host('cp2'), lab.host('cp3')]);
  const [cp1, cp2, cp3] = hosts;
  await initFirst(cp1);
  const join = await controlPlaneJoin(cp1);
  for (const leaving of [[cp2, cp3], hosts]) {
    await Promise.all([cp2.must(join), cp3.must(join)]);
    await Promise.all(leaving.map((host) => host.must('nodeboot reset --force')));
    for (const host of leaving) await expectClean(host);
    if (leaving.includes(cp1)) return;
    expect(await membersOf(cp1)).toEqual(['cp1']);
    await expectServes(cp1);
  }
});

test('a member whose manifest was moved away is guarded, and the last one needs no running etcd', async ({ lab }) => {
  const [cp1, cp2] = await Promise.all([lab.host('cp1'), lab.host('cp2')]);
  await initFirst(cp1);
  await cp2.must(await controlPlaneJoin(cp1));
  const stopEtcd = async (host: Host): Promise<void> => {
    await host.must(`mv ${ETCD_MANIFEST} /root/`);
    await eventually(() => host.must('! pidof etcd'));
  };

  await stopEtcd(cp2);
  const refusal = await cp2.nodeboot('reset', '--force');
  expect(refusal).toMatchObject({ status: 2, stderr: expect.stringContaining('--allow-quorum-loss') });
  await cp2.must(`mv /root/etcd.yaml ${ETCD_MANIFEST}`);
  await eventually(() => cp2.must('nodeboot reset phase preflight'));
  await cp2.must('nodeboot reset --force');
  expect(await membersOf(cp1)).toEqual(['cp1']);

  await cp2.powerOff();
  await stopEtcd(cp1);
  expect((await cp1.nodeboot('reset')).stderr).toContain('destroys the cluster');
  await cp1.must('nodeboot reset --force');
  await expectClean(cp1);
});

test("reset waits for a stopped runtime, follows root-dir, and leaves others' files to kubeadm's join", async ({
  lab,
}) => {
  const [node, cp] = await Promise.all([lab.host('node'), lab.host('cp')]);
  const nodeRegistration = { kubeletExtraArgs: [{ name: 'root-dir', value: '/data/kubelet' }] };
  await Promise.all([initCluster(node, { config: { init: { nodeRegistration } } }), initCluster(cp)]);
  await expectPodRuns(node);
  const theirs = [
    '/data/kubelet/seccomp/site.json',
    '/etc/kubernetes/manifests/site.yaml',
    '/etc/kubernetes/pki/encryption.yaml',
    '/var/lib/kubelet/kubelet.conf.d/10-site.conf',
  ];
  for (const path of theirs) await node.write(path, '');

  await node.must('systemctl stop containerd');
  expect(await node.nodeboot('reset', '--force')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Pods are still running'),
  });
  await node.must('grep -q /data/kubelet/pods /proc/mounts; systemctl start containerd');
  expect(await node.must('nodeboot reset --force')).toContain('/etc/kubernetes/manifests: site.yaml');
  expect(await node.must('cat /proc/mounts')).not.toContain('/data/kubelet');
  expect(await filesOn(node, `/data ${NODE_DIRECTORIES}`)).toEqual(theirs);

  await node.must('ip link delete cni0');
  await joinCluster(node, cp, { tool: 'kubeadm' });
  await expectPodRuns(cp, node.name);
});
