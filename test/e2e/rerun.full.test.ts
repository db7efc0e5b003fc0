import { expect } from 'vitest';
import * as cluster from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { succeeded } from '../lab/running.ts';
import { diskState } from './support/disk.ts';

const INIT = ['init', '--config', cluster.configPath];

async function json(host: Host, ...argv: string[]) {
  const { status, stdout } = await host.nodeboot(...argv, '--json');
  const report = JSON.parse(stdout);
  return { status, ...report, ids: report.findings.map(({ id }) => id) };
}

test('init goes on after a full disk, and then under a new address', async ({ lab }) => {
  const cp = await lab.host('cp', { init: 'openrc' });
  await cluster.writeClusterConfig(cp);
  await cp.must('mkdir -p /etc/kubernetes && mount -t tmpfs -o size=40k tmpfs /etc/kubernetes');
  expect(await json(cp, ...INIT)).toMatchObject({
    status: 2,
    findings: [{ id: 'data-in-memory' }, { id: 'disk-space-low' }],
  });
  const { status, findings } = await json(cp, ...INIT, '--ignore-preflight-errors=DiskSpace');
  expect(status).toBe(1);
  expect(findings.at(-1)).toMatchObject({ id: 'file-access', cause: expect.stringContaining('its disk is full') });
  expect(await json(cp, 'status')).toMatchObject({
    state: 'unfinished',
    lastFailure: { id: 'file-access' },
    initSystem: 'openrc',
  });
  await cp.must('mount -o remount,size=10m /etc/kubernetes');

  const stopped = cp.start(['nodeboot', ...INIT, '-v', '1']);
  await stopped.waitForLine(/✔ wait-control-plane\/scheduler/);
  await stopped.signal('SIGKILL');
  await stopped.result;
  await cp.must('ip addr add 10.77.0.99/24 dev eth0');
  expect(succeeded(await cp.nodeboot(...INIT, '--node-ip', '10.77.0.99')).stdout).toContain(
    'nodeboot join 10.77.0.99:6443',
  );
  expect(await cp.etcdctl('member', 'list')).toContain('https://10.77.0.99:2380');
  await cluster.expectPodRuns(cp);
});

test("kubeadm's node is named, refused, and adopted; a journal that kubeadm reset leaves is stale", async ({ lab }) => {
  const cp = await lab.host('cp');
  await cluster.initCluster(cp, { tool: 'kubeadm' });
  await cluster.expectPodRuns(cp);
  const before = await diskState(cp);
  const refusal = await json(cp, ...INIT, '--service-cidr', '10.100.0.0/16');
  expect(refusal).toMatchObject({
    status: 2,
    findings: [{ id: 'node-not-ours', cause: expect.stringContaining('working cluster') }],
  });
  expect(JSON.stringify(refusal.findings)).toContain('networking.serviceSubnet');
  expect(await diskState(cp)).toBe(before);
  expect(await json(cp, ...INIT, '--adopt')).toMatchObject({ status: 0, changed: false });

  await cp.must('kubeadm reset -f');
  expect(await json(cp, ...INIT)).toMatchObject({
    status: 0,
    changed: true,
    ids: expect.arrayContaining(['journal-stale']),
  });
  await cluster.expectPodRuns(cp);
});

test('a worker whose certificate has expired comes back with a new token, and names an old one', async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker', { init: 'runit' })]);
  const old = cluster.printedJoinArguments((await cluster.initCluster(cp)).stdout);
  succeeded(await worker.nodeboot('join', ...old));
  await cp.must(['nodeboot', 'token', 'delete', old[2]!]);
  expect(await json(worker, 'join', ...old)).toMatchObject({ status: 0, changed: false });

  const expired =
    await cp.must(`cd /etc/kubernetes/pki && openssl req -x509 -CA ca.crt -CAkey ca.key -newkey rsa:2048 -nodes -keyout - \
    -subj /O=system:nodes/CN=system:node:worker -not_before 20200101000000Z -not_after 20210101000000Z 2>/dev/null`);
  await worker.write('/var/lib/kubelet/pki/kubelet-client-current.pem', expired);
  await worker.powerCut();
  const withOld = worker.start(['nodeboot', 'join', ...old]);
  await withOld.waitForLine(new RegExp(`Still waiting.*token.*${old[2]!.slice(0, 6)}`));
  await withOld.signal('SIGINT');
  await withOld.result;
  await cluster.joinCluster(worker, cp);
  await cluster.expectPodRuns(cp, 'worker');
});

test("a killed reset is finished by the next, spares a mounted volume and others' rules, and restores a service", async ({
  lab,
}) => {
  const theirs = '#!/sbin/openrc-run\ncommand=/usr/bin/kubelet\ncommand_background=true\npidfile=/run/kubelet.pid\n';
  const cp = await lab.host('cp', {
    init: 'openrc',
    files: { '/etc/init.d/kubelet': theirs, '/srv/volume/data': 'precious' },
  });
  await cluster.initCluster(cp);
  await cluster.expectPodRuns(cp);
  await eventually(() => cp.must('iptables-save | grep -q KUBE-SVC'));
  await cp.must(
    'iptables -N SITE; iptables -A INPUT -j SITE; mkdir /var/lib/kubelet/volume; mount --bind /srv/volume /var/lib/kubelet/volume',
  );
  const user = cp.start(['sh', '-c', 'cd /var/lib/kubelet/volume && echo inside && exec sleep 1000']);
  await user.waitForLine(/inside/);

  const killed = cp.start(['nodeboot', 'reset', '--yes', '-v', '1']);
  await killed.waitForLine(/stop the pod sandbox/);
  await killed.signal('SIGKILL');
  await killed.result;
  expect(await json(cp, ...INIT)).toMatchObject({ status: 2, ids: ['reset-unfinished'] });
  expect(await json(cp, 'reset', '--yes')).toMatchObject({ status: 1, ids: ['reset-mount-busy'] });
  await user.signal('SIGKILL');
  await user.result;
  expect(await json(cp, 'reset', '--yes', '--cleanup-network')).toMatchObject({
    status: 0,
    left: expect.arrayContaining(['container images']),
  });

  expect([await cp.read('/srv/volume/data'), await cp.read('/etc/init.d/kubelet')]).toEqual(['precious', theirs]);
  expect(
    await cp.must(
      'find /etc/kubernetes /var/lib/kubelet /var/lib/etcd /var/lib/nodeboot -type f; pgrep "kube|etcd" || true; ctr -n k8s.io c ls -q',
    ),
  ).toBe('');
  const network = await cp.must('iptables-save; ip6tables-save; ip link');
  expect(network).toContain('-A INPUT -j SITE');
  expect(network).not.toMatch(/KUBE-|cni0/);
});

test('any user can preview init on a host with no Kubernetes', async ({ lab }) => {
  const host = await lab.host('bare', { init: 'sysv' });
  await host.must('rm /usr/bin/kube* /run/containerd/containerd.sock');
  const asNobody = await host.asNobody();
  const { status, stdout, stderr } = await host.run([...asNobody, 'nodeboot', 'init', '--dry-run'], { cwd: '/' });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/not-root[\s\S]*The real run would be refused/)]);
  expect(stdout).toMatch(
    /Would create \/etc\/kubernetes\/pki\/ca.key[\s\S]*Would create Deployment kube-system\/coredns/,
  );
  expect(await host.must('ls -d /etc/kubernetes /var/lib/nodeboot /run/nodeboot.lock 2>/dev/null || true')).toBe('');
});
