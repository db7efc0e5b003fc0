import { expect } from 'vitest';
import { configPath, expectPodRuns, initCluster, joinArguments, joinCluster } from '../lab/cluster.ts';
import { etcdTag } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { CONTAINERD_CONFIG, preflight } from './support/preflight.ts';

test.for([
  ['no file', 'rm $FILE'],
  ["Docker's file", `echo 'disabled_plugins = ["cri"]' >$FILE`],
  ["containerd's defaults", 'containerd config default >$FILE'],
])('--fix gives containerd the systemd driver, from %s', async ([, script], { lab }) => {
  const host = await lab.host('node');
  await host.must(`FILE=${CONTAINERD_CONFIG}; ${script}; systemctl restart containerd`);
  // These files name a sandbox image and a CNI folder that the test hosts do not have.
  const ignore = '--ignore-preflight-errors=SandboxImage';
  const about = async (...args: string[]) =>
    (await preflight(host, [ignore, ...args])).problems.filter((id) => /^(cgroup|cri|fix|runtime)-/.test(id));
  expect(await about()).toHaveLength(1);
  expect(await about('--fix')).toEqual([]);
  await host.powerCut();
  expect(await about()).toEqual([]);
});

test.for(['openrc', 'runit'] as const)('what init --fix mends under %s outlasts a power cut', async (init, { lab }) => {
  const host = await lab.host('node', { init, forwarding: false, files: { '/etc/lab-private-mounts': '' } });
  await host.must(
    init === 'openrc'
      ? 'rc-service containerd stop && rc-update del containerd default'
      : 'touch /etc/sv/containerd/down && sv -w 30 stop containerd',
  );
  await initCluster(host, { args: ['--fix'] });
  await host.powerCut();
  await expectPodRuns(host);
  expect(await host.must('cat /proc/sys/net/ipv4/ip_forward; findmnt -no PROPAGATION /')).toBe('1\nshared');
});

test('--fix leaves a containerd that runs a container alone', async ({ lab }) => {
  const host = await lab.host('node', { init: 'runit' });
  await host.must(`
    sed -i '1a disabled_plugins = ["io.containerd.grpc.v1.cri"]' ${CONTAINERD_CONFIG}
    sv -w 30 restart containerd`);
  await eventually(() => host.must('ctr -n k8s.io run -d lab.invalid/busybox:1 bystander'));
  const before = await host.must(`cat ${CONTAINERD_CONFIG}; pidof containerd`);
  expect(await preflight(host, ['--fix'])).toMatchObject({
    status: 2,
    problems: ['cri-plugin-disabled', 'fix-declined'],
  });
  expect(await host.must(`cat ${CONTAINERD_CONFIG}; pidof containerd`)).toBe(before);
});

test("containerd's root on overlayfs is refused", async ({ lab }) => {
  const host = await lab.host('node', { init: 'runit' });
  await host.must(`sed -i '1a root = "/opt/containerd-root"' ${CONTAINERD_CONFIG}; sv -w 30 restart containerd`);
  await host.must('for _ in $(seq 100); do ctr version && exit; sleep 0.2; done; exit 1');
  expect(await preflight(host)).toMatchObject({ status: 2, problems: ['runtime-on-overlayfs'] });
});

test('a container that is given the socket of the host around it is refused', async ({ lab }) => {
  const host = await lab.host('node', { init: 'runit' });
  await preflight(host);
  const inner = ['unshare', '--pid', '--net', '--fork', '--mount-proc', 'nodeboot', 'init', 'phase', 'preflight'];
  const { status, stderr } = await host.run([
    ...inner,
    '--config=/root/cluster.yaml',
    '--init-system=none',
    '--node-ip=10.77.0.11',
  ]);
  expect(stderr).toContain('runtime-outside-host');
  expect(status).toBe(2);
});

test('failed pulls are told apart', async ({ lab }) => {
  const registry = await lab.registry({ images: ['pause'] });
  const [trusting, wary] = await Promise.all([
    lab.host('trusting', { registry, images: false }),
    lab.host('wary', { init: 'runit' }),
  ]);
  const from = async (host, imageRepository: string) => {
    const { status, problems, text } = await preflight(host, [], { cluster: { imageRepository } });
    expect(status, text).toBe(2);
    return `${problems} ${text}`;
  };
  expect(await from(trusting, registry.address)).toMatch(/^image-not-found /);
  expect(await from(wary, registry.address)).toMatch(/^registry-tls .*plain HTTP/);
  expect(await from(wary, 'registry.lab.invalid')).toMatch(/^registry-dns /);
  expect(await from(wary, `${lab.gateway.address}:5001`)).toMatch(/^registry-unreachable .*refused/);
  await wary.must('iptables -A OUTPUT -p tcp --dport 5002 -j DROP');
  expect(await from(wary, `${lab.gateway.address}:5002`)).toMatch(
    /^registry-unreachable .*is not responding.*a connection to/,
  );
});

test('a cluster whose nodes pull from a registry runs a pod', async ({ lab }) => {
  const registry = await lab.registry();
  const options = { registry, images: ['busybox'] };
  const [cp, worker] = await Promise.all([lab.host('cp', options), lab.host('worker', { ...options, init: 'openrc' })]);
  await initCluster(cp, { config: { cluster: { imageRepository: registry.address } } });
  await joinCluster(worker, cp);
  await expectPodRuns(cp, worker.name);
  const pulled = await worker.must('ctr -n k8s.io images list -q');
  expect(pulled).toContain(`${registry.address}/kube-proxy`);
  expect(pulled).not.toContain('kube-apiserver');
});

test('a worker whose runtime cannot start a pod is refused, and joins with no warning once it can', async ({ lab }) => {
  const [cp, worker] = await Promise.all([lab.host('cp'), lab.host('worker')]);
  await initCluster(cp);
  const join = async () => {
    const { status, stdout } = await worker.nodeboot('join', ...(await joinArguments(cp)), '--json');
    return { status, findings: JSON.parse(stdout).findings.filter(({ severity }) => severity !== 'info') };
  };
  await worker.write('/usr/local/sbin/runc', '#!/bin/sh\necho "no luck" >&2; exit 1\n', 0o755);
  expect(await join()).toMatchObject({ status: 2, findings: [{ id: 'sandbox-cannot-start' }] });
  await worker.must('rm /usr/local/sbin/runc');
  expect(await join()).toEqual({ status: 0, findings: [] });
  expect(await worker.must(`ctr -n k8s.io containers list -q 'labels."nodeboot.probe"==true'`)).toBe('');
  await expectPodRuns(cp, worker.name);
});

test('--fix keeps the route that an IPv6 host has from its router', async ({ lab }) => {
  const host = await lab.host('node', { init: 'sysv', family: 'dual', forwarding: false });
  // An advertisement with a lifetime of 1800 s, to all nodes. The kernel fills in the checksum.
  const advertise = `use Socket qw(:all); socket(S, AF_INET6, SOCK_RAW, 58) or die $!;
    setsockopt(S, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, pack('i', 255)) or die $!;
    send(S, pack('CCnCCnNN', 134, 0, 0, 64, 0, 1800, 0, 0), 0, pack_sockaddr_in6(0, inet_pton(AF_INET6, 'ff02::1'), $ARGV[0])) or die $!`;
  const index = parseInt(await lab.gateway.must('ip -o link show br0'), 10);
  const learnt = async () => (await host.must('ip -6 route show proto ra')).includes('default');
  const learn = () => eventually(() => lab.gateway.must(['perl', '-e', advertise, String(index)]).then(learnt));
  await host.must('sysctl -w net.ipv6.conf.eth0.accept_ra=1');
  await learn();

  // What forwarding alone does.
  await host.must('sysctl -w net.ipv6.conf.all.forwarding=1 && sysctl -w net.ipv6.conf.all.forwarding=0');
  expect(await learnt()).toBe(false);
  await learn();

  const cluster = { networking: { podSubnet: '10.244.0.0/16,fd44::/56', serviceSubnet: '10.96.0.0/12,fd96::/112' } };
  const fixed = await preflight(host, ['--fix'], { cluster });
  expect(fixed, fixed.text).toMatchObject({ status: 0, changed: true });
  expect(await learnt()).toBe(true);

  for (const atBoot of [
    'sysctl -p /etc/sysctl.d/99-zz-*',
    'for f in /etc/sysctl.d/99-zz-*; do busybox sysctl -p $f; done',
  ]) {
    await host.must(`sysctl -w net.ipv6.conf.all.forwarding=0 net.ipv6.conf.eth0.accept_ra=1 && ${atBoot}`);
    expect([await host.must('sysctl -n net.ipv6.conf.all.forwarding'), await learnt()]).toEqual(['1', true]);
  }
});

test("etcd on tmpfs is refused, and so is a clock from before nodeboot's build", async ({ lab }) => {
  const host = await lab.host('node', { init: 'sysv' });
  const cluster = { etcd: { local: { imageTag: etcdTag, dataDir: '/run/etcd' } } };
  expect(await preflight(host, [], { cluster })).toMatchObject({ status: 2, problems: ['data-in-memory'] });
  expect(await preflight(host, ['--ignore-preflight-errors=DataInMemory'], { cluster })).toMatchObject({ status: 0 });

  // The machine's clock is shared, so only this process is told another time.
  await host.write('/root/behind.cjs', 'Date.now = () => Date.UTC(2025, 0);');
  const behind = (phase: string) =>
    host.sh(`NODE_OPTIONS='-r /root/behind.cjs' nodeboot init phase ${phase} --config ${configPath}`);
  const stderr = expect.stringContaining('before this nodeboot was built');
  expect(await behind('preflight')).toMatchObject({ status: 2, stderr });
  expect(await behind('certs ca')).toMatchObject({ status: 1, stderr });
  expect(await host.exists('/etc/kubernetes/pki/ca.key')).toBe(false);
});
