// What kubeadm's automation does, through a link named kubeadm, on hosts that have a kubelet service of their own.
import { expect, test } from 'vitest';
import { awaitMirrorPods, configPath, expectPodRuns, writeClusterConfig } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { outcomeOf } from './support/lifecycle.ts';
import { linkAsKubeadm, OWN_CONFIG, OWN_ENV, OWN_UNIT, ownKubeletFiles, ownUnit } from './support/own-kubelet.ts';

const CERTIFICATE = '/etc/kubernetes/pki/apiserver.crt';
const NAMES =
  'kubernetes kubernetes.default kubernetes.default.svc kubernetes.default.svc.cluster.local cp extra.example';
const ownFiles = (host: Host) => host.must(['sha256sum', OWN_UNIT, OWN_ENV, OWN_CONFIG]);

const shared = sharedLab(async (lab) => {
  const files = { ...ownKubeletFiles('systemd', '--node-labels=from=unit'), [OWN_UNIT]: ownUnit };
  const [cp, worker] = await Promise.all([lab.host('cp', { files }), lab.host('worker', { init: 'runit' })]);
  await Promise.all([linkAsKubeadm(cp), linkAsKubeadm(worker), writeClusterConfig(cp)]);
  const names = [...NAMES.split(' ').map((name) => `DNS:${name}`), 'IP:10.96.0.1', `IP:${cp.address}`].join();
  await cp.must(`systemctl -q enable kubelet
    /usr/bin/kubeadm init phase certs ca --config ${configPath}; cd /etc/kubernetes/pki
    openssl req -x509 -newkey rsa:2048 -noenc -CA ca.crt -CAkey ca.key -days 1000 -subj /O=system:masters/CN=minikube \
      -addext subjectAltName=${names} -addext extendedKeyUsage=serverAuth -addext basicConstraints=CA:FALSE \
      -keyout apiserver.key -out apiserver.crt`);
  const before = { certificate: await cp.read(CERTIFICATE), service: await ownFiles(cp) };
  return { cp, worker, before, init: await cp.run(['kubeadm', '--config', configPath, 'init']) };
});

const nodeField = (name: string, path: string) => shared().cp.kubectl('get', 'node', name, '-o', `jsonpath=${path}`);

test("init keeps the operator's service and certificate, and prints kubeadm's join command", async () => {
  const { cp, before, init } = shared();
  expect(init.status, init.stderr).toBe(0);
  expect(init.stderr.replaceAll(/\s+/g, ' ')).toContain(
    'does not read /var/lib/kubelet/kubeadm-flags.env or /var/lib/kubelet/config.yaml',
  );
  expect(init.stdout).toMatch(/^ *kubeadm join \S+ --token /m);
  expect({ certificate: await cp.read(CERTIFICATE), service: await ownFiles(cp) }).toEqual(before);
  expect(await nodeField('cp', '{.status.capacity.pods} {.metadata.labels.from}')).toBe('77 unit');
});

test('a group of commands exits 3, with its help on standard error', async () => {
  const { cp } = shared();
  for (const words of [[], ['token'], ['certs'], ['init', 'phase'], ['token', '--kubeconfig', 'F']]) {
    expect(await cp.run(['kubeadm', ...words])).toMatchObject({
      status: 3,
      stdout: '',
      stderr: expect.stringContaining('COMMANDS'),
    });
  }
  expect((await outcomeOf(cp, ['token'], 3)).ids).toEqual(['usage']);
});

test("version has kubeadm's shape, and a value that init takes", async () => {
  const { cp } = shared();
  const [ours, theirs] = await Promise.all(
    ['kubeadm', '/usr/bin/kubeadm'].map(async (tool) => JSON.parse(await cp.must(`${tool} version -o json`))),
  );
  expect(Object.keys(ours.clientVersion)).toEqual(Object.keys(theirs.clientVersion));
  expect(await cp.must('kubeadm version -o short')).toBe(theirs.clientVersion.gitVersion);
  expect(await cp.must('kubeadm version')).toContain(`GitVersion:"${theirs.clientVersion.gitVersion}"`);
  expect(await cp.must('nodeboot version -o short')).toMatch(/^v0\./);
});

test('three uploads at once take turns, and each ends with the key', async () => {
  const upload = () => shared().cp.must(`kubeadm init phase --config ${configPath} upload-certs --upload-certs`);
  for (const output of await Promise.all([upload(), upload(), upload()])) expect(output).toMatch(/^[0-9a-f]{64}$/);
});

test('token generate works in a directory that was deleted', async () => {
  expect(await shared().cp.must('mkdir gone; cd gone; rmdir ../gone; kubeadm token generate')).toMatch(
    /^\w{6}\.\w{16}$/,
  );
});

test('without root, a kubeconfig is enough where only the cluster is needed', async () => {
  const { cp } = shared();
  await cp.must('install -o nobody -m 600 /etc/kubernetes/admin.conf /tmp/admin.conf');
  const setpriv = (await cp.asNobody()).join(' ');
  const asNobody = (line: string) => cp.sh(`${setpriv} kubeadm ${line}`, { cwd: '/tmp' });
  const kubeconfig = '--kubeconfig admin.conf';
  await awaitMirrorPods(cp);

  expect(await asNobody(`upgrade plan v1.35.0 ${kubeconfig} --ignore-preflight-errors=IsPrivilegedUser`)).toMatchObject(
    {
      status: 0,
      stdout: expect.stringMatching(/kube-apiserver +cp +v1.34.3 +v1.35.0/),
    },
  );
  const created = await asNobody(`init phase bootstrap-token ${kubeconfig}`);
  expect(created.status, created.stderr).toBe(0);
  expect(await cp.must('kubeadm token list -o jsonpath={.token}')).toContain(created.stdout.trim());
  expect(await asNobody(`init phase upload-config all ${kubeconfig}`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('[settings-unknown]'),
  });
  expect(await asNobody('init --dry-run')).toMatchObject({ status: 2, stderr: expect.stringContaining('[not-root]') });
});

test('a worker gets its labels on a reused Node, and does not join without its taint', async () => {
  const { cp, worker } = shared();
  const { endpoint, token, caCertHashes } = await outcomeOf(cp, ['token', 'create']);
  const join = [
    'join',
    endpoint,
    '--token',
    token,
    '--discovery-token-ca-cert-hash',
    caCertHashes[0],
    '--node-ip',
    worker.address,
  ];
  const settings = ['--node-labels', 'disk=ssd,gpu=', '--node-taints', 'gpu=yes:PreferNoSchedule'];
  const old = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'worker' }, spec: { unschedulable: true } };
  await cp.must('kubectl --kubeconfig /etc/kubernetes/admin.conf create -f -', { input: JSON.stringify(old) });

  const [refusal] = (await outcomeOf(worker, [...join, ...settings], 2)).findings.filter(
    ({ id }) => id === 'node-reused',
  );
  await cp.must(refusal.remedies.at(-1).commands[0], { env: { KUBECONFIG: '/etc/kubernetes/admin.conf' } });
  const { findings } = await outcomeOf(worker, [...join, ...settings]);
  expect(findings).toContainEqual(
    expect.objectContaining({ id: 'node-reused', cause: expect.stringContaining('cordon') }),
  );
  expect(JSON.parse(await nodeField('worker', '{.metadata.labels}'))).toMatchObject({ disk: 'ssd', gpu: '' });
  await cp.kubectl('uncordon', 'worker');

  // As after a lost certificate, for which doctor advises the printed join command.
  await outcomeOf(worker, join.slice(0, 6));
  expect(await worker.read('/var/lib/kubelet/kubeadm-flags.env')).toContain('disk=ssd');
});

test('reconfigure moves a worker to its new address', async () => {
  const { cp, worker } = shared();
  await worker.powerOff();
  await worker.powerOn({ number: 32 });
  await eventually(() => worker.must('pidof kubelet'));

  expect(await outcomeOf(worker, ['reconfigure', '--yes'])).toMatchObject({ changed: true });
  expect(await nodeField('worker', '{.status.addresses[?(@.type=="InternalIP")].address}')).toBe(worker.address);
  expect(await outcomeOf(worker, ['reconfigure', '--yes'])).toMatchObject({ changed: false });
  await expectPodRuns(cp, 'worker');
});

test("reset leaves the operator's service as it was", async () => {
  const { cp, before } = shared();
  await cp.must('kubeadm reset -f');
  expect(await ownFiles(cp)).toBe(before.service);
  expect(await cp.must('systemctl is-enabled kubelet')).toBe('enabled');
  expect(await cp.exists(`${OWN_UNIT}.d`)).toBe(false);
});
