// Faults in which every process keeps running. Each is undone by the fix that doctor prints, where it prints a command.
import { expect } from 'vitest';
import { expectNodeReady, expectPodRuns, initCluster, joinArguments, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { apply, diagnosis, doctor, expectNoError } from './doctor/support.ts';

const CONFIG = '/var/lib/kubelet/config.yaml';

const shared = sharedLab(async (lab) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker', { init: 'openrc' })]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  await expectNodeReady(cp, 'worker');
  return { lab, cp, worker };
});

/** Expects an error, and gives its cause and a function that runs its first `count` fixes as they are printed. */
async function error(host: Host, id: string, about = '') {
  const { severity, cause, remedies, evidence } = JSON.parse(await diagnosis(host, id, about));
  expect(severity).toBe('error');
  const commands = remedies.filter(({ purpose }) => purpose === 'fix').flatMap((remedy) => remedy.commands);
  const fix = (on = host, count = Infinity) => on.must(commands.slice(0, count).join('\n'));
  return { text: JSON.stringify([cause, evidence]), fix };
}

const recovers = (host: Host) => eventually(() => expectNoError(host), { intervalMs: 2000, timeoutMs: 120_000 });

test('a healthy cluster has no error, and a worker says what it cannot check', async () => {
  const { cp, worker } = shared();
  await Promise.all([expectNoError(cp), expectNoError(worker)]);
  expect((await doctor(worker)).examinations).toContainEqual(
    expect.objectContaining({ name: 'kubelet-api', status: 'skipped' }),
  );
  for (const host of [cp, worker]) expect(await host.must('nodeboot status')).toMatch(/Health +ok/);
  expect(await worker.must('nodeboot certs check-expiration')).toMatch(/^(?![^]*MISSING)[^]*kubelet\.conf .* 36\dd/);
});

test('cluster-info names a port that the API has left', async () => {
  const { cp } = shared();
  const kubectl = 'kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-public';
  await cp.must(
    `${kubectl} get configmap cluster-info -o yaml | sed '/server:/s/:6443/:7443/' | ${kubectl} replace -f -`,
  );
  await (await error(cp, 'cluster-info-unusable', '7443')).fix(cp, 1);
  await expectNoError(cp);
});

test("the kubelet's file has changed, and then it waits for a serving certificate", async () => {
  const { cp } = shared();
  await cp.must(`printf 'serverTLSBootstrap: true\\nmaxpods: 7\\n' >>${CONFIG}`);
  await (await error(cp, 'kubelet-config-stale', 'serverTLSBootstrap')).fix();
  await (await error(cp, 'kubelet-serving-pending')).fix();
  await recovers(cp);
  await diagnosis(cp, 'kubelet-config-ignored', 'maxpods');
});

test("a firewall drops the kubelet's port, or the Service address", async () => {
  const { cp, worker } = shared();
  const drop = (hook: string, rule: string) =>
    worker.must(`nft 'table inet site { chain c { type filter hook ${hook} priority -200; ${rule} drop; }; }'`);
  await drop('input', 'tcp dport 10250');
  await error(cp, 'kubelet-unreachable', 'worker');
  expect((await error(worker, 'kubelet-unreachable')).text).toContain('dport 10250 drop');
  await worker.must('nft delete table inet site');
  await drop('output', 'ip daddr 10.96.0.1');
  expect((await error(worker, 'service-unreachable')).text).toContain('10.96.0.1 drop');
  expect(await worker.nodeboot('status')).toMatchObject({ status: 1 });
  await worker.must('nft delete table inet site');
});

test("this host's firewall rejects the API server's port", async () => {
  const { worker } = shared();
  await worker.must('iptables -I OUTPUT -p tcp --dport 6443 -j REJECT');
  expect((await error(worker, 'connection-refused', 'rejects it')).text).toMatch(/6443.*reject/i);
  await worker.must('iptables -D OUTPUT -p tcp --dport 6443 -j REJECT');
});

test("kube-proxy's binding is lost, and its configuration survives the fix", async () => {
  const { cp } = shared();
  const config = () => cp.kubectl('-n', 'kube-system', 'get', 'configmap', 'kube-proxy', '-o', 'yaml');
  const before = await config();
  await cp.kubectl('delete', 'clusterrolebinding', 'kubeadm:node-proxier');
  await (await error(cp, 'api-forbidden', 'kube-proxy')).fix();
  expect(await config()).toBe(before);
  await recovers(cp);
});

test('cluster DNS selects no pod, or serves another domain', async () => {
  const { cp } = shared();
  const kubectl = 'kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system';
  await cp.must(`${kubectl} patch service kube-dns -p '{"spec":{"selector":{"k8s-app":"coredns"}}}'`);
  await (await error(cp, 'dns-no-endpoints', 'k8s-app=coredns')).fix();
  const rename = (from: string, to: string) =>
    cp.must(`${kubectl} get configmap coredns -o yaml | sed 's/kubernetes ${from}/kubernetes ${to}/' | ${kubectl} replace -f -
      ${kubectl} delete pod -l k8s-app=kube-dns --grace-period=1
      ${kubectl} rollout status deployment/coredns --timeout=120s`);
  await rename('cluster.local', 'cluster.lokal');
  await error(cp, 'dns-wrong-answer', 'cluster.local');
  await rename('cluster.lokal', 'cluster.local');
  await recovers(cp);
});

test('large packets are lost', async () => {
  const { worker } = shared();
  await worker.must(
    `nft 'table inet site { chain c { type filter hook input priority 0; meta length > 1300 drop; }; }'`,
  );
  await error(worker, 'connection-mtu', 'eth0');
  await worker.must('nft delete table inet site');
});

test('the host name has changed', async () => {
  const { worker } = shared();
  await worker.must('hostname worker.novalocal');
  await (await error(worker, 'node-name-changed', 'novalocal')).fix();
  await recovers(worker);
});

test('the pod network is removed, and the control plane sees the node go NotReady', async () => {
  const { cp, worker } = shared();
  await expectPodRuns(cp, 'worker');
  await worker.must('mv /etc/cni/net.d/10-lab.conflist /root/');
  await error(worker, 'cni-not-installed');
  await diagnosis(cp, 'node-not-ready', 'worker');
  await worker.must('mv /root/10-lab.conflist /etc/cni/net.d/');
  await (await error(worker, 'cni-not-working', 'has not loaded')).fix();
  await Promise.all([recovers(worker), recovers(cp)]);
});

test("the kubelet's certificate is deleted", async () => {
  const { cp } = shared();
  await cp.must('rm /var/lib/kubelet/pki/kubelet-client-*');
  expect(await cp.nodeboot('certs', 'check-expiration')).toMatchObject({ status: 1 });
  await (await error(cp, 'kubelet-credential-missing')).fix();
  await recovers(cp);
});

test('a kubeconfig trusts another CA', async () => {
  const { cp } = shared();
  const other = '$(base64 -w0 /etc/kubernetes/pki/front-proxy-ca.crt)';
  await cp.must(`sed -i "s|\\(certificate-authority-data:\\).*|\\1 ${other}|" /etc/kubernetes/scheduler.conf`);
  await (await error(cp, 'kubeconfig-other-ca', 'scheduler.conf')).fix();
  await recovers(cp);
});

test('of two hosts that join at once under one name, one is stopped', async () => {
  const { lab, cp } = shared();
  const twins = await Promise.all(['one', 'two'].map((name) => lab.host(name)));
  const args = [...(await joinArguments(cp)), '--node-name', 'twin'];
  const results = await Promise.all(twins.map((host) => host.nodeboot('join', ...args)));
  expect(results.filter(({ status }) => status === 0)).toHaveLength(1);
  expect(results.find(({ status }) => status !== 0)?.stderr).toContain('node-name-taken');
  await Promise.all(twins.map((host) => host.powerOff()));
  await cp.kubectl('delete', 'node', 'twin');
});

test('a webhook that matches everything has lost its Service', async () => {
  const { cp } = shared();
  const webhook = {
    name: 'policy.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { namespace: 'default', name: 'policy-engine' } },
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: ['*'] }],
  };
  const kind = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  await apply(cp, { ...kind, metadata: { name: 'site-policy' }, webhooks: [webhook] });
  await error(cp, 'webhook-unreachable', 'create a pod');
  await (await error(cp, 'webhook-unreachable', 'renew its Lease')).fix();
  await recovers(cp);
});

test("etcd's database is full", async () => {
  const { cp } = shared();
  const member = BigInt(`0x${(await cp.etcdctl('member', 'list')).split(',')[0]}`);
  const pki = '/etc/kubernetes/pki/etcd';
  const alarm = JSON.stringify({ action: 'ACTIVATE', alarm: 'NOSPACE', memberID: String(member) });
  await cp.must(
    `curl -fsS --cacert ${pki}/ca.crt --cert ${pki}/peer.crt --key ${pki}/peer.key https://127.0.0.1:2379/v3/maintenance/alarm -d '${alarm}'`,
  );
  expect(await cp.nodeboot('etcd', 'members')).toMatchObject({ status: 1 });
  await (await error(cp, 'etcd-alarm', 'NOSPACE')).fix();
  await recovers(cp);
});

test("etcd's database is damaged", async () => {
  const { cp } = shared();
  await cp.must(`pid=$(pgrep -x etcd); kill -STOP $pid; db=/var/lib/etcd/member/snap/db
    dd if=/dev/zero of=$db bs=4096 seek=2 count=$(($(stat -c %s $db) / 4096 - 2)) conv=notrunc status=none; kill -KILL $pid`);
  await error(cp, 'etcd-data-damaged');
});
