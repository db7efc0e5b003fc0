import { expect } from 'vitest';
import { configPath, expectPodRuns, initCluster, joinCluster, writeClusterConfig } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import { freshControlPlaneJoin, membersOf } from './support/control-planes.ts';
import * as life from './support/lifecycle.ts';

test('a bad flag of the API server is rolled back, with its cause and its line', async ({ lab }) => {
  const cp = await lab.host('cp', { init: 'openrc' });
  await initCluster(cp);
  const expectWitnesses = await life.plantWitnesses(cp, 'cp');
  const files = await life.nodeFiles(cp);
  const apiServer = { certSANs: ['other.lab.invalid'], extraArgs: [{ name: 'insecure-port', value: '0' }] };
  const { ids, stderr } = await life.reconfigure(cp, { cluster: { apiServer } }, { status: 1 });
  expect(ids).toEqual(['component-unknown-flag', 'rolled-back']);
  expect(stderr).toMatch(/insecure-port.*cluster\.yaml, line \d+/);
  expect(await life.nodeFiles(cp)).toBe(files);
  expect(await life.storedConfiguration(cp)).not.toContain('insecure-port');
  await expectWitnesses();
});

for (const tool of ['nodeboot', 'kubeadm'] as const) {
  test(`a control plane that ${tool} made moves to a new address while its API is down`, async ({ lab }) => {
    const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker', { init: 'runit' })]);
    await initCluster(cp, { tool });
    await joinCluster(worker, cp);
    const expectWitnesses = await life.plantWitnesses(cp, 'worker');
    await cp.powerOff();
    await cp.powerOn({ number: 31 });

    // Without a journal, only the file knows the settings.
    const command = ['reconfigure', '--yes', ...(tool === 'kubeadm' ? ['--config', configPath] : [])];
    if (tool === 'kubeadm')
      expect((await life.outcomeOf(cp, ['reconfigure'], 2)).ids).toEqual(['cluster-config-missing']);
    else await life.killAt(cp, command, /write \/etc\/kubernetes\/manifests\/etcd\.yaml/);
    const { elsewhere, ids } = await life.outcomeOf(cp, command);
    expect(ids).toEqual([]);
    await expectPodRuns(cp);
    expect(await cp.etcdctl('member', 'list')).not.toContain('10.77.0.11');
    expect(await cp.must('grep -rl 10.77.0.11 /etc/kubernetes || true')).toBe('');

    expect(elsewhere).toEqual([{ nodes: ['worker'], command: 'nodeboot reconfigure --api-server 10.77.0.31:6443' }]);
    await worker.must(`${elsewhere[0].command} --yes`);
    await expectWitnesses();
    await life.expectDnsWorks(cp, 'worker');
    if (tool === 'nodeboot') await joinCluster(await lab.host('late'), cp);
  });
}

test('one control plane becomes two, and each node follows a change of the kubelets', async ({ lab }) => {
  const [cp1, cp2, worker] = await Promise.all([
    lab.host('cp1', { init: 's6' }),
    lab.host('cp2'),
    lab.host('worker', { init: 'sysv' }),
  ]);
  await initCluster(cp1);
  await joinCluster(worker, cp1);
  const expectWitnesses = await life.plantWitnesses(cp1, 'worker');
  const { endpoint } = await lab.loadBalancer([cp1, cp2]);
  const cluster = { controlPlaneEndpoint: endpoint };

  const { elsewhere } = await life.reconfigure(cp1, { cluster });
  await worker.must(`${elsewhere[0].command} --yes`);
  expect(await worker.read('/etc/kubernetes/kubelet.conf')).toContain(endpoint);
  succeeded(await cp2.run(await freshControlPlaneJoin(cp1)));
  expect(await membersOf(cp2)).toEqual(['cp1', 'cp2']);

  const files = await life.nodeFiles(cp1);
  const unsafe = { controlPlaneEndpoint: 'elsewhere.lab.invalid:6443', networking: { serviceSubnet: '10.100.0.0/16' } };
  const refusal = await life.reconfigure(cp1, { cluster: unsafe }, { status: 2 });
  expect(refusal.findings.at(-1)).toMatchObject({
    id: 'change-unsafe',
    cause: expect.stringMatching(/controlPlaneEndpoint.*serviceSubnet/),
  });
  await cp1.must('ip addr add 10.77.0.41/24 dev eth0');
  expect((await life.outcomeOf(cp1, ['reconfigure', '--apiserver-advertise-address=10.77.0.41', '-y'], 2)).ids).toEqual(
    ['change-unsafe'],
  );
  const broken = await life.reconfigure(cp1, { cluster, kubelet: { evictionHard: { nonsense: '1%' } } }, { status: 1 });
  expect(broken.ids.slice(-2)).toEqual(['kubelet-exits', 'rolled-back']);
  expect(await life.nodeFiles(cp1)).toBe(files);

  await cp1.write('/etc/audit/policy.yaml', 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{ level: None }]\n');
  await cp2.write('/etc/audit/policy.yaml', await cp1.read('/etc/audit/policy.yaml'));
  const apiServer = {
    extraArgs: [{ name: 'audit-policy-file', value: '/etc/audit/policy.yaml' }],
    extraVolumes: [{ name: 'audit', hostPath: '/etc/audit', mountPath: '/etc/audit', readOnly: true }],
  };
  const change = await life.reconfigure(cp1, { cluster: { ...cluster, apiServer }, kubelet: { maxPods: 77 } });
  expect(change.elsewhere.map(({ nodes }) => nodes)).toEqual([['cp2'], ['worker']]);
  for (const host of [cp2, worker]) expect((await life.outcomeOf(host, ['reconfigure', '--yes'])).ids).toEqual([]);
  expect(await cp2.must('tr "\\0" " " </proc/$(pidof kube-apiserver)/cmdline')).toContain('audit-policy-file');
  await expect
    .poll(() => cp1.kubectl('get', 'nodes', '-o', 'jsonpath={..capacity.pods}'), { timeout: 60_000 })
    .toBe('77 77 77');
  await expectWitnesses();
});

test('a cluster whose certificates have all expired is revived in one command', async ({ lab }) => {
  const cp = await lab.host('cp', { init: 'none' });
  await initCluster(cp, {
    config: { cluster: { certificateValidityPeriod: '100s' }, kubelet: { rotateCertificates: false } },
  });
  const expectWitnesses = await life.plantWitnesses(cp, 'cp');
  await expect
    .poll(async () => (await cp.sh('kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes')).stderr, {
      timeout: 150_000,
    })
    .toMatch(/expired/);
  // Connections outlive their certificates, and a restart ends those.
  await cp.must(
    'sleep 3; kill -KILL $(pidof etcd kube-apiserver kube-controller-manager kube-scheduler kubelet); sleep 25',
  );
  expect((await life.outcomeOf(cp, ['doctor'], 1)).ids).toContain('certificate-expired');

  await writeClusterConfig(cp);
  const { renewed } = await life.outcomeOf(cp, ['certs', 'renew', 'all', '--config', configPath]);
  expect(renewed.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['etcd-peer', 'kubelet.conf', 'kubelet-serving']),
  );
  await expectWitnesses();
  await expectPodRuns(cp);
  expect(await cp.must('kubeadm certs check-expiration')).not.toContain('<invalid>');
  expect(await life.outcomeOf(cp, ['certs', 'renew', 'all', '--if-expiring-within', '30d'])).toMatchObject({
    changed: false,
    renewed: [],
  });
});

test("kubeadm's nodes have their certificates renewed, and a run that was killed is finished", async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker')]);
  await initCluster(cp, { tool: 'kubeadm' });
  await joinCluster(worker, cp, { tool: 'kubeadm' });
  const expectWitnesses = await life.plantWitnesses(cp, 'worker');
  const programs = ['kube-apiserver', 'kube-scheduler', 'kubelet'];
  const pids = () => Promise.all(programs.map((program) => life.processOf(cp, program)));
  const before = await pids();

  await life.killAt(cp, ['certs', 'renew', 'all'], /remove .*kubelet\.crt/);
  expect(await life.outcomeOf(cp, ['certs', 'renew', 'all', '--if-expiring-within', '30d'])).toMatchObject({
    changed: true,
  });
  expect((await pids()).map((pid, index) => pid === before[index])).toEqual([true, false, false]);

  const pem = () => worker.read('/var/lib/kubelet/pki/kubelet-client-current.pem');
  const oldPem = await pem();
  expect((await life.outcomeOf(worker, ['certs', 'renew', 'all'])).renewed).toHaveLength(2);
  expect(await pem()).not.toBe(oldPem);
  await expectWitnesses();
  expect(await life.reconfigure(cp, {})).toMatchObject({ changed: false, ids: [], differences: [] });
});
