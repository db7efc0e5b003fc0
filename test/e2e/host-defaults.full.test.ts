import { expect } from 'vitest';
import { configPath, expectPodRuns, joinArguments, writeClusterConfig } from '../lab/cluster.ts';
import { layer } from '../lab/disks.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { CONTAINERD_CONFIG, preflight } from './support/preflight.ts';

/** The commands that a finding prints, as a script. */
const fixOf = ({ findings }, id: string): string =>
  findings
    .find((finding) => finding.id === id)
    .remedies.flatMap(({ commands }) => commands)
    .join('\n');

/** As under Vagrant: the default route leaves by a card that reaches no other node. */
const addNatCard = (host: Host) =>
  host.must(`ip link add nat type veth peer name outside; ip link set outside up; ip link set nat up
    ip addr add 10.0.2.15/24 dev nat; ip route replace default via 10.0.2.2
    echo '127.0.0.1 localhost ${host.name}' >/etc/hosts`);

test('a cluster works with two cards, a local resolver, private mounts and a proxy without NO_PROXY', async ({
  lab,
}) => {
  const upstreams = '/run/NetworkManager/no-stub-resolv.conf';
  const files = { '/etc/lab-private-mounts': '', '/etc/resolv.conf': 'nameserver 127.0.0.1\n' };
  const hosts = await Promise.all(['cp', 'worker'].map((name) => lab.host(name, { init: 'runit', files })));
  const [cp, worker] = hosts;
  for (const host of hosts) await Promise.all([addNatCard(host), host.write(upstreams, 'nameserver 10.77.0.1\n')]);
  await writeClusterConfig(cp, { init: { localAPIEndpoint: { advertiseAddress: cp.address } } });
  // Nothing listens there.
  const init = () =>
    cp.must(['nodeboot', 'init', '--config', configPath, '--json'], { env: { HTTPS_PROXY: 'http://10.77.0.1:3128' } });
  await init();

  const join = ['join', ...(await joinArguments(cp)), '--json'];
  await worker.must('ip link add cni0 type bridge; ip addr add 10.244.200.1/24 dev cni0; ip link set cni0 up');
  const refused = await worker.nodeboot(...join);
  expect(refused.status, refused.stderr).toBe(2);
  await worker.must(fixOf(JSON.parse(refused.stdout), 'leftover-bridge'));
  await worker.must(['nodeboot', ...join]);

  await expectPodRuns(cp, worker.name);
  const addresses = 'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}';
  expect(await cp.kubectl('get', 'nodes', '-o', addresses)).toBe(`${cp.address} ${worker.address}`);
  for (const host of hosts) {
    expect(await host.read('/var/lib/kubelet/config.yaml')).toContain(`resolvConf: ${upstreams}`);
    expect(await host.must('findmnt -no PROPAGATION /')).toBe('shared');
  }
  expect(JSON.parse(await init())).toMatchObject({ changed: false });
});

test("--fix points Debian's stock containerd at the pause image that is there", async ({ lab }) => {
  const host = await lab.host('node', { init: 'runit' });
  await host.write(
    CONTAINERD_CONFIG,
    'version = 2\n[plugins."io.containerd.grpc.v1.cri".cni]\nbin_dir = "/usr/lib/cni"\n',
  );
  await host.powerCut();
  expect(await preflight(host)).toMatchObject({ status: 2, problems: ['sandbox-image-unavailable'] });
  expect(await preflight(host, ['--fix'])).toMatchObject({ status: 0, problems: [] });
});

test('containerd 2 is checked, and reads what --fix writes into a file with no version', async ({ lab }) => {
  const host = await lab.host('node', { containerd: 2 });
  await host.must(`echo 'disabled_plugins = ["zfs"]' >${CONTAINERD_CONFIG}; systemctl restart containerd`);
  // Without the lab's own settings no pod can start, and the CNI plugins are elsewhere.
  const fixed = await preflight(host, ['--fix', '--ignore-preflight-errors=Sandbox']);
  expect(fixed.status, fixed.text).toBe(0);
  expect(fixed.problems.filter((id) => /^(cgroup|fix|sandbox-image)-/.test(id))).toEqual([]);
  expect(await host.must('containerd config dump')).toMatch(/pause:3\.10\.1[^]*SystemdCgroup = true/);

  await host.must(`sed -i '1a root = "/opt/containerd-root"' ${CONTAINERD_CONFIG}; systemctl restart containerd`);
  expect((await preflight(host)).problems).toContain('runtime-on-overlayfs');
});

test.for([
  ['ufw', 'ufw logging off; ufw --force enable'],
  ['firewalld', 'systemctl start firewalld; firewall-cmd --state'],
])('the fix for %s opens what the node needs', async ([name, start], { lab }) => {
  const layers = [await layer(name, name, 'rm -f /etc/systemd/system/*.wants/firewalld.service')];
  const host = await lab.host('node', { layers });
  await eventually(() => host.must(start));
  const before = await preflight(host);
  expect(before.text).toContain(`${name} blocks port 6443, 2379, 2380, 10250`);
  await host.must(fixOf(before, `${name}-active`));
  expect(await preflight(host)).toMatchObject({ status: 0, problems: [] });
});
