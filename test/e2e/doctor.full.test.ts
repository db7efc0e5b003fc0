// A cluster that kubeadm made. Each test mends what it broke, but for the last.
import { expect } from 'vitest';
import { expectNodeReady, initCluster, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { apply, crashingAfterInit, diagnosis, doctor, expectNoError, waitingForDatabase } from './doctor/support.ts';

const MANIFESTS = '/etc/kubernetes/manifests';

const shared = sharedLab(async (lab) => {
  const cp = await lab.host('cp');
  await initCluster(cp, { tool: 'kubeadm' });
  // CoreDNS is to be on the control plane, so that the worker reaches it over the network.
  await eventually(() => cp.kubectl('-n', 'kube-system', 'rollout', 'status', 'deployment/coredns'));
  const worker = await lab.host('worker');
  await joinCluster(worker, cp, { tool: 'kubeadm' });
  await expectNodeReady(cp, 'worker');
  return { lab, cp, worker };
});

test("finds no error on kubeadm's healthy nodes", async () => {
  await expectNoError(shared().cp);
  await expectNoError(shared().worker);
});

test('says that a fresh host is no node, and still writes a bundle', async () => {
  const host = await shared().lab.host('fresh', { init: 'runit' });
  expect((await doctor(host, '--bundle', 'report.tar.gz')).findings).toMatchObject([{ id: 'not-a-node' }]);
  expect(await host.must('tar -xzOf report.tar.gz nodeboot-bundle/facts.json')).toContain('"init": "runit"');
  expect(await host.nodeboot('doctor', '--bundle', '/etc/hostname')).toMatchObject({ status: 3 });
  expect(await host.read('/etc/hostname')).toBe('fresh\n');
  await host.powerOff();
});

test("explains another node's pod, with its log", async () => {
  await apply(shared().cp, crashingAfterInit('worker'));
  expect(await diagnosis(shared().cp, 'workload-crash-after-init')).toContain('stale lock file');
});

test('tells a firewall, a missing route and missing endpoints apart for a pod stuck in Init', async () => {
  const { cp, worker } = shared();
  await apply(cp, waitingForDatabase('worker'));
  await diagnosis(worker, 'workload-stuck-in-init', 'Cluster DNS answers');

  await worker.must(
    `nft 'table inet site { chain out { type filter hook postrouting priority 0; meta l4proto { tcp, udp } th dport 53 drop; }; }'`,
  );
  await diagnosis(worker, 'workload-stuck-in-init', 'a firewall blocks port 53');
  expect(await diagnosis(worker, 'dns-blocked')).toContain('dport 53 drop');
  await worker.must('nft delete table inet site');

  await worker.must('ip route add unreachable 10.244.11.0/24');
  await diagnosis(worker, 'workload-stuck-in-init', 'no route');
  await worker.must('ip route del unreachable 10.244.11.0/24');

  await cp.kubectl('-n', 'kube-system', 'scale', 'deployment/coredns', '--replicas=0');
  await diagnosis(cp, 'workload-stuck-in-init', 'no endpoints');
  await cp.kubectl('delete', 'pods', '--all');
});

test('finds a stray copy among the manifests', async () => {
  const { cp } = shared();
  await cp.must(`cp ${MANIFESTS}/kube-scheduler.yaml ${MANIFESTS}/kube-scheduler.yaml.bak`);
  expect(await diagnosis(cp, 'manifest-stray-copy')).toContain('kube-scheduler.yaml.bak');
  await cp.must(`mv ${MANIFESTS}/kube-scheduler.yaml.bak /root/; touch ${MANIFESTS}/*`);
  await eventually(() => expectNoError(cp), { intervalMs: 2000 });
});

test("finds certificates near and past their end, the kubelet's too", async () => {
  const { cp } = shared();
  const resign = (path: string, ca: string, dates: string) =>
    `cp -L ${path} /root/kept.pem; openssl x509 -in /root/kept.pem -CA ${ca}.crt -CAkey ${ca}.key ${dates} >${path}`;
  const pki = '/etc/kubernetes/pki';
  const healthcheck = `${pki}/etcd/healthcheck-client.crt`;
  await cp.must(resign(healthcheck, `${pki}/etcd/ca`, '-days 5'));
  expect(await diagnosis(cp, 'certificate-expiring')).toMatch(
    /healthcheck-client\.crt will expire in 5 days.*certs renew/,
  );
  await cp.must(`cat /root/kept.pem >${healthcheck}`);

  const kubelet = '/var/lib/kubelet/pki/kubelet-client-current.pem';
  await cp.must(resign(kubelet, `${pki}/ca`, '-not_before 20200101000000Z -not_after 20210101000000Z'));
  expect(await diagnosis(cp, 'certificate-expired')).toMatch(/kubelet's client certificate.*2021-01-01/);
  await cp.must(`cat /root/kept.pem >${kubelet}`);
});

test('finds a learner that never started', async () => {
  const { cp } = shared();
  const added = await cp.etcdctl('member', 'add', 'ghost', '--learner', '--peer-urls=https://10.77.0.99:2380');
  expect(await diagnosis(cp, 'etcd-learner-pending')).toMatch(/10\.77\.0\.99.*never started/);
  await cp.etcdctl('member', 'remove', /Member +(\w+)/.exec(added)![1]!);
});

test('finds a missing pod network, a runtime that is down, and a kubelet that exits', async () => {
  const { worker } = shared();
  await worker.must('mv /etc/cni/net.d/10-lab.conflist /root/; systemctl restart containerd');
  await diagnosis(worker, 'cni-not-installed');
  await worker.must('mv /root/10-lab.conflist /etc/cni/net.d/; systemctl stop containerd');
  expect((await doctor(worker)).errors).toEqual(['runtime-not-running']);
  await worker.must(
    'systemctl start containerd; echo KUBELET_EXTRA_ARGS=--max-pods=many >/etc/default/kubelet; systemctl restart kubelet',
  );
  expect(await diagnosis(worker, 'kubelet-exits')).toMatch(/max-pods.*\/etc\/default\/kubelet, line 1/);
});

test('finds that the address has changed', async () => {
  const { cp } = shared();
  await cp.powerOff();
  await cp.powerOn({ number: 31 });
  await diagnosis(cp, 'component-address-missing');
  const { errors, findings, output } = await doctor(cp);
  expect(errors, output).toEqual(['address-changed', 'component-address-missing']);
  expect(findings[0].cause).toMatch(/10\.77\.0\.11.*now has 10\.77\.0\.31/);
});
