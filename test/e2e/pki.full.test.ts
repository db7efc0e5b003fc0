import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { TESTED_VERSIONS } from '../../src/model/releases.ts';
import {
  configPath,
  expectPodRuns,
  fetchAcrossNodes,
  initCluster,
  joinCluster,
  writeClusterConfig,
} from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';

const STORE = '/var/lib/kubelet/pki/kubelet-client-current.pem';
const servedBy = (host: Host, what: string) =>
  host.must(`openssl s_client -connect ${host.address}:6443 </dev/null 2>/dev/null | openssl x509 -noout ${what}`);

test.for(TESTED_VERSIONS.slice(0, -1))('Kubernetes %s serves from a pod to a worker', async (version, { lab }) => {
  const options = { kubernetes: version.slice(1) };
  const [cp, worker] = await Promise.all([lab.host('cp', options), lab.host('worker', options)]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  expect((await fetchAcrossNodes(cp, { from: 'worker', to: 'cp' })).page).toBe('Hello from cp');
  expect(await cp.kubectl('get', '--raw', '/version')).toContain(version);
});

test.for(['P256', 'P384'])('a cluster with ECDSA %s keys runs a pod', async (curve, { lab }) => {
  const cp = await lab.host('cp');
  await initCluster(cp, { config: { cluster: { encryptionAlgorithm: `ECDSA-${curve}` } } });
  const pod = await expectPodRuns(cp);
  expect(await cp.kubectl('exec', pod, '--', 'echo', 'reached')).toBe('reached');
  expect(await servedBy(cp, '-text')).toContain(`NIST CURVE: P-${curve.slice(1)}`);
});

test('a cluster whose CAs are external, and one an intermediate, runs a pod', async ({ lab }) => {
  const cp = await lab.host('cp');
  await writeClusterConfig(cp);
  await cp.must(['nodeboot', 'certs', 'generate-csr', '--config', configPath]);
  await cp.must(readFileSync(new URL('support/sign-requests.sh', import.meta.url), 'utf8'));
  // kubelet.conf is pointed at the kubelet's own store, as kubeadm does it.
  const checksums =
    'cd /etc/kubernetes; sha256sum *admin.conf controller-manager.conf scheduler.conf pki/*.crt pki/etcd/*';
  const before = await cp.must(checksums);

  await initCluster(cp);
  await expectPodRuns(cp);
  expect(await servedBy(cp, '-issuer')).toBe('issuer=CN=issuing');
  expect(await cp.must(checksums)).toBe(before);
  expect(await cp.must("find /etc/kubernetes -name '*ca.key'")).toBe('');
});

test("a worker joins a cluster whose CA is the user's own intermediate", async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker')]);
  await cp.must(`mkdir -p /etc/kubernetes/pki; cd /etc/kubernetes/pki
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=root -keyout /root/root.key -out /root/root.crt
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=issuing -CA /root/root.crt -CAkey /root/root.key -keyout ca.key -out ca.crt
    cp ca.crt /root/issuing.crt; cat /root/root.crt >>ca.crt`);
  await expect(initCluster(cp)).rejects.toThrow(/needs a signing file with exactly one certificate/);
  await cp.must('cp /root/issuing.crt /etc/kubernetes/pki/ca.crt');
  await initCluster(cp);
  await joinCluster(worker, cp);
  await expectPodRuns(cp, 'worker');
  expect(await servedBy(cp, '-issuer')).toBe('issuer=CN=issuing');
});

test('the kubelet rotates the certificate that init seeded', async ({ lab }) => {
  const cp = await lab.host('cp');
  // Counted from its backdated start, such a certificate is due within its first two minutes.
  await writeClusterConfig(cp, { cluster: { certificateValidityPeriod: '2m30s' } });
  await cp.must(
    `for phase in 'certs ca' 'kubeconfig kubelet'; do nodeboot init phase $phase --config ${configPath}; done`,
  );
  const seeded = await cp.must(['readlink', STORE]);
  await initCluster(cp);
  await eventually(async () => expect(await cp.must(['readlink', STORE])).not.toBe(seeded), { timeoutMs: 240_000 });
  expect(await cp.kubectl('get', 'csr')).toMatch(/system:node:cp .*Approved,Issued/);
  await expectPodRuns(cp);
});

test('real kubeadm renews the certificates of a nodeboot node', async ({ lab }) => {
  const cp = await lab.host('cp');
  await initCluster(cp);
  const before = await servedBy(cp, '-serial');
  expect((await cp.must('kubeadm certs renew all')).match(/ renewed$/gm)).toHaveLength(11);
  await eventually(async () => expect(await servedBy(cp, '-serial')).not.toBe(before));

  await cp.powerCut();
  await expectPodRuns(cp);
  const rerun = await cp.must(['nodeboot', 'init', '--config', configPath, '--json']);
  expect(JSON.parse(rerun)).toMatchObject({ changed: false });
  expect(rerun).not.toMatch(/file-drift|credential-misfit/);
});

test("nodeboot's commands work on a kubeadm node", async ({ lab }) => {
  const cp = await lab.host('cp');
  await initCluster(cp, { tool: 'kubeadm', config: { cluster: { certificatesDir: '/srv/pki' } } });
  const dates = async (command: string) => {
    const { certificates, certificateAuthorities } = JSON.parse(await cp.must(`${command} -o json`));
    return [...certificates, ...certificateAuthorities].map(({ name, expirationDate }) => [name, expirationDate]);
  };
  const expected = await dates('kubeadm certs check-expiration --cert-dir /srv/pki');
  expect(expected).toHaveLength(14);
  expect(await dates('nodeboot certs check-expiration')).toEqual(expected);
  expect(await dates('nodeboot certs check-expiration --kubeconfig /etc/kubernetes/admin.conf')).toEqual(expected);

  await cp.must(`nodeboot kubeconfig user --config ${configPath} --client-name ci --org deployers >ci.conf`);
  expect(await cp.must('kubectl --kubeconfig ci.conf auth whoami')).toMatch(/ci\n.*deployers/);

  for (const phase of ['certs', 'kubeconfig']) {
    const result = await cp.must(['nodeboot', 'init', 'phase', phase, 'all', '--config', configPath, '--json']);
    expect(JSON.parse(result)).toMatchObject({ ok: true, changed: false });
  }
});
