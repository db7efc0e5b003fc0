// What a worker does before and while its images arrive from a slow registry.
import { expect, test } from 'vitest';
import { initCluster, joinArguments, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';

const shared = sharedLab(async (lab) => {
  const registry = await lab.gateway.slowRegistry(10e6);
  const cp = await lab.host('cp', { registry, images: false });
  await initCluster(cp, { config: { cluster: { imageRepository: registry.address } } });
  const worker = (name: string) => lab.host(name, { registry, images: false });
  return { lab, cp, registry, worker, join: ['join', ...(await joinArguments(cp)), '--json'] };
});

const trialPods = (host: Host) => host.must('ctr -n k8s.io containers list -q "labels.\\"nodeboot.probe\\"==true"');
const proxyBlobs = '/srv/registry/docker/registry/v2/repositories/kube-proxy';

test('an image that the registry lacks is refused, with nothing left on the host', async () => {
  const { lab, worker, join } = shared();
  const host = await worker('refused');
  await lab.gateway.must(`mv ${proxyBlobs} ${proxyBlobs}-away`);

  const { status, stdout } = await host.nodeboot(...join);
  await lab.gateway.must(`mv ${proxyBlobs}-away ${proxyBlobs}`);

  expect([status, JSON.parse(stdout).findings]).toEqual([2, [expect.objectContaining({ check: 'ImagePull' })]]);
  expect([await trialPods(host), await host.exists('/etc/kubernetes'), await host.exists('/var/lib/nodeboot')]).toEqual(
    ['', false, false],
  );
});

test('the kubelet starts while the image arrives; a download that breaks then fails the join, and a rerun finishes', async () => {
  const { lab, worker, join } = shared();
  const host = await worker('cut');
  const rule = (action: string, rest: string) =>
    lab.gateway.must(`iptables ${action} OUTPUT -p tcp --sport 5001 -d ${host.address} ${rest}`);
  // The sandbox image is smaller than this, and kube-proxy's larger.
  const stall = '-m connbytes --connbytes 8000000 --connbytes-dir reply --connbytes-mode bytes -j DROP';
  await rule('-A', stall);

  const running = host.start(['nodeboot', ...join]);
  await running.waitForLine(/✔ kubelet-start/);
  await lab.gateway.must(`iptables -A INPUT -p tcp --dport 5001 -j REJECT --reject-with tcp-reset`);
  await host.must('ss -K dport = :5001');
  const { status, stdout } = await running.result;
  await lab.gateway.must('iptables -F INPUT; iptables -F OUTPUT');

  expect([status, JSON.parse(stdout).findings]).toEqual([1, [expect.objectContaining({ check: 'ImagePull' })]]);
  expect((await host.nodeboot('status')).stdout).toMatch(/it resumes with (?!install).*wait-kube-proxy/);
  expect(await host.nodeboot(...join)).toMatchObject({ status: 0 });
  expect(await trialPods(host)).toBe('');
});

test("another program's download is not taken for kube-proxy's", async () => {
  const { lab, registry, worker, join } = shared();
  const host = await worker('busy');
  await host.must(`ctr -n k8s.io images pull --plain-http ${registry.address}/pause:3.10.1`);
  // The other image's layer keeps arriving, slowly, while new connections are refused.
  const slow = '-p tcp --sport 5001 -m limit --limit 20/s';
  await lab.gateway.must(`iptables -A OUTPUT ${slow} -j ACCEPT; iptables -A OUTPUT -p tcp --sport 5001 -j DROP`);
  const other = host.start([
    'ctr',
    '-n',
    'k8s.io',
    'images',
    'pull',
    '--plain-http',
    `${registry.address}/kube-apiserver:v${host.kubernetes}`,
  ]);
  await eventually(() => host.must('grep -q layer- /var/lib/containerd/*.content/ingest/*/ref'));
  await lab.gateway.must('iptables -A INPUT -p tcp --dport 5001 --syn -j REJECT --reject-with tcp-reset');

  const { status } = await host.nodeboot(...join);
  await other.signal('SIGKILL');
  await lab.gateway.must('iptables -F INPUT; iptables -F OUTPUT');

  expect([status, await host.exists('/etc/kubernetes')]).toEqual([2, false]);
});

test('--fix restarts containerd for its cgroup driver, although preflight has just run a pod', async () => {
  const { cp, worker, join } = shared();
  const host = await worker('fixed');
  await host.must(
    'sed -i "s/SystemdCgroup = true/SystemdCgroup = false/" /etc/containerd/config.toml; systemctl restart containerd',
  );

  expect(await host.nodeboot(...join, '--fix')).toMatchObject({ status: 0 });

  expect(await host.read('/var/lib/kubelet/config.yaml')).toContain('cgroupDriver: systemd');
  await cp.kubectl('get', 'node', host.name);
});

test('the kubelet serves the self-signed certificate that it finds, which is like its own', async () => {
  const { cp, worker } = shared();
  const [ours, its] = await Promise.all([worker('ours'), worker('its')]);
  await Promise.all([joinCluster(ours, cp), joinCluster(its, cp, { tool: 'kubeadm' })]);
  const served = (host: Host) =>
    host.must(`cd /var/lib/kubelet/pki; stat -c '%a %U' kubelet.crt kubelet.key; grep -c BEGIN kubelet.crt
      openssl s_client -connect 127.0.0.1:10250 -CAfile kubelet.crt -verify_hostname ${host.name} -verify_return_error </dev/null >/tmp/served 2>&1
      openssl x509 -in /tmp/served -noout -subject -issuer -ext subjectAltName,extendedKeyUsage,keyUsage
      openssl x509 -in /tmp/served -noout -text | grep Public-Key
      openssl x509 -in /tmp/served -noout -checkend ${364 * 86_400}
      ! openssl x509 -in /tmp/served -noout -checkend ${366 * 86_400}`);
  const shape = async (host: Host) => (await served(host)).replaceAll(host.name, 'NAME').replace(/@\d+/g, '@TIME');

  expect(await shape(ours)).toBe(await shape(its));
  expect(await ours.must('openssl x509 -in /tmp/served -noout -text')).toContain('ecdsa-with-SHA256');
});

const pair = (subject: string) =>
  `openssl req -x509 -newkey rsa:2048 -nodes -keyout kubelet.key -out kubelet.crt -subj /CN=${subject} -addext subjectAltName=DNS:golden`;

test.for([
  ['empty files', ': >kubelet.crt; : >kubelet.key', 'DNS:left', ''],
  [
    'a key that everyone can read',
    'openssl genrsa 1024 >kubelet.key; chown nobody kubelet.key',
    'DNS:left',
    'kubelet.key.replaced',
  ],
  ["another host's self-signed pair", pair('golden@1700000000'), 'DNS:left', ''],
  ["the operator's pair", pair('mine'), 'DNS:golden', ''],
])('a join that finds %s ends with a kubelet that serves', async ([, leftovers, served, copies]) => {
  const { cp, worker } = shared();
  const host = await worker('left');
  const inStore = (script: string) => host.must(`mkdir -p /var/lib/kubelet/pki; cd /var/lib/kubelet/pki; ${script}`);
  await inStore(leftovers);

  await joinCluster(host, cp);

  expect(await inStore('openssl s_client -connect 127.0.0.1:10250 </dev/null | openssl x509 -noout -text')).toContain(
    served,
  );
  expect([await inStore('stat -c "%a %U" kubelet.key'), await inStore('ls | grep replaced || true')]).toEqual([
    '600 root',
    copies,
  ]);
  await host.destroy();
  await cp.kubectl('delete', 'node/left');
  await cp.kubectl('delete', 'pods', '-A', '--force', '--field-selector=spec.nodeName=left');
  await cp.kubectl('delete', 'lease/left', '-n', 'kube-node-lease', '--ignore-not-found');
});
