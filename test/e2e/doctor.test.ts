// One cluster, which gets worse from test to test.
import { expect } from 'vitest';
import { configPath, writeClusterConfig } from '../lab/cluster.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { diagnosis, doctor } from './doctor/support.ts';

const SECRETS = {
  token: '9f8e7d6c5b4a3210',
  proxy: 'pr0xy-hunter2',
  certificateKey: '5e'.repeat(32),
  variable: 'kms-hunter2',
};
const env = {
  HTTPS_PROXY: `http://me:${SECRETS.proxy}@10.77.0.1:3128`,
  NO_PROXY: '10.0.0.0/8,localhost,127.0.0.1,.svc,.cluster.local',
};

const shared = sharedLab(async (lab) => {
  const cp = await lab.host('cp');
  await writeClusterConfig(cp, {
    init: { bootstrapTokens: [{ token: `abcdef.${SECRETS.token}` }], certificateKey: SECRETS.certificateKey },
    cluster: { apiServer: { extraEnvs: [{ name: 'KMS_CLIENT_SECRET', value: SECRETS.variable }] } },
  });
  await cp.must(['nodeboot', 'init', '--config', configPath], { env });
  return cp;
});

test('finds no error on a node that has just been made', async () => {
  // Until then, no pod has a network from which doctor could connect.
  await shared().kubectl('-n', 'kube-system', 'rollout', 'status', 'deployment/coredns', '--timeout=120s');
  const { errors, examinations, output } = await doctor(shared());
  expect(errors, output).toEqual([]);
  expect(examinations.filter(({ status }) => status === 'skipped')).toEqual([]);
});

test('with the API down, names the cause alone, changes nothing, and gives no secret away', async () => {
  const cp = shared();
  const manifest = '/etc/kubernetes/manifests/kube-scheduler.yaml';
  // The scheduler's complaint will quote the token, and its manifest and the journal hold the other secrets.
  await cp.must(`sed -i '/- kube-scheduler$/a\\    - --secure-port=abcdef.${SECRETS.token}' ${manifest}`);
  expect(await diagnosis(cp, 'component-exits', 'scheduler')).toMatch(/secure-port.*kube-scheduler\.yaml, line \d+/);
  await cp.must(`mkdir -p /var/log/pods/kube-system_leaky_1/leaky
    sed 's/^/2030-01-01T00:00:00Z stdout F /' /etc/kubernetes/pki/ca.key /etc/kubernetes/admin.conf >/var/log/pods/kube-system_leaky_1/leaky/0.log
    mv /etc/kubernetes/manifests/kube-apiserver.yaml /root/; systemctl stop kubelet
    kill -KILL $(pidof kube-apiserver); mv /root/kube-apiserver.yaml /etc/kubernetes/manifests/`);

  const snapshot = 'find /etc /var/lib/nodeboot /var/lib/kubelet -xdev -type f -printf "%p %T@ %s\\n" | sort';
  const before = await cp.must(snapshot);
  const { status, output, stdout } = await cp.run(
    ['nodeboot', 'doctor', '--json', '-v', '5', '--bundle', 'report.tar.gz'],
    { env },
  );
  expect(status).toBe(1);
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
  expect(
    errors.map(({ id }) => id),
    output,
  ).toEqual(['kubelet-stopped', 'component-exits']);
  expect(await cp.must(snapshot)).toBe(before);

  expect(await cp.must('stat -c %a report.tar.gz')).toBe('600');
  const names = await cp.must('tar -tzf report.tar.gz');
  for (const name of [
    'findings.json',
    'facts.json',
    'journal.json',
    'logs/kubelet.log',
    'kube-apiserver.yaml',
    'leaky/0.log',
  ]) {
    expect(names).toContain(name);
  }
  const bundle = await cp.must('tar -xzOf report.tar.gz');
  expect(bundle).toContain('//***@10.77.0.1:3128');
  const keyLine = await cp.must('sed -n 5p /etc/kubernetes/pki/ca.key');
  const clientKey = await cp.must(`awk '/client-key-data/ { print substr($2, 200, 60) }' /etc/kubernetes/admin.conf`);
  for (const secret of [...Object.values(SECRETS), keyLine, clientKey]) {
    expect(output.split('\n').filter((line) => line.includes(secret))).toEqual([]);
    expect(bundle.split('\n').filter((line) => line.includes(secret))).toEqual([]);
  }
});
