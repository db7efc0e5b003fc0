import { expect } from 'vitest';
import { API_URL, holdersAmong } from '../lab/availability.ts';
import { configPath, expectPodRuns, initCluster, joinCluster, writeClusterConfig } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { Operator, serverLayer, virtualAddress } from '../lab/ssh.ts';
import { freshControlPlaneJoin, membersOf } from './support/control-planes.ts';
import { nodesOf, outcome } from './support/hosts.ts';
import { outcomeOf } from './support/lifecycle.ts';

const FLAG = `--virtual-address=${virtualAddress}`;
const DROP_VRRP = 'INPUT -p 112 -j DROP';

test.for(['s6', 'sysv', 'none'] as const)(
  'under %s keepalived holds the address until reset',
  async (init, { lab }) => {
    const cp = await lab.host('cp', { init, layers: [await serverLayer()] });
    await initCluster(cp, { args: [FLAG] });
    if (init !== 'none') await cp.powerCut();
    await eventually(() => lab.gateway.must(['curl', '-fsk', API_URL]));
    await outcomeOf(cp, ['reset', '--force']);
    expect(await holdersAmong([cp])).toEqual([]);
    expect(await cp.must('pidof keepalived || find /etc -name "nodeboot-keepalived*"')).toBe('');
  },
);

test('reconfigure adds it to a running cluster, and join and doctor name a second holder, or none', async ({ lab }) => {
  const layers = [await serverLayer()];
  const [cp1, cp2, w1] = await Promise.all([
    lab.host('cp1', { layers }),
    lab.host('cp2', { layers, init: 'runit' }),
    lab.host('w1'),
  ]);
  await initCluster(cp1);
  await joinCluster(w1, cp1);
  const add = (address: string, status: number) =>
    outcomeOf(cp1, ['reconfigure', '--yes', `--virtual-address=${address}`], status);
  await w1.must('iptables -I INPUT -s 10.77.0.11 -p tcp --syn --dport 9 -j DROP');
  expect((await add(w1.address, 2)).ids).toEqual(['virtual-address-in-use']);
  expect((await add('10.78.0.5', 2)).ids).toEqual(['virtual-address-unusable']);
  const { elsewhere } = await add(virtualAddress, 0);
  await w1.must(`${elsewhere[0].command} --yes`);
  expect(await w1.read('/etc/kubernetes/kubelet.conf')).toContain(virtualAddress);
  expect(await add(virtualAddress, 0)).toMatchObject({ changed: false });
  expect((await add('10.77.0.201', 2)).ids).toEqual(['change-unsafe']);

  const join = (await freshControlPlaneJoin(cp1)).slice(1);
  for (const cp of [cp1, cp2]) await cp.must(`iptables -I ${DROP_VRRP}`);
  expect((await outcomeOf(cp2, join, 1)).ids).toContain('virtual-address-shared');
  for (const cp of [cp1, cp2]) await cp.must(`iptables -D ${DROP_VRRP}`);
  await outcomeOf(cp2, join);
  const [holder] = await holdersAmong([cp1, cp2]);
  expect((await outcomeOf(holder!, ['doctor'])).examinations).toContainEqual({ name: 'virtual-address', status: 'ok' });

  for (const cp of [cp1, cp2]) await cp.must(`iptables -I ${DROP_VRRP}`);
  await eventually(async () => (await holdersAmong([cp1, cp2])).length === 2);
  const shared = (await outcomeOf(cp1, ['doctor'], 1)).findings.find(({ id }) => id === 'virtual-address-shared');
  expect(shared.cause).toMatch(/cp1 and 10.77.0.12/);
  for (const cp of [cp1, cp2]) await cp.must(`iptables -D ${DROP_VRRP}`);

  await cp1.must('systemctl stop nodeboot-keepalived');
  await cp2.must('sv stop nodeboot-keepalived');
  expect((await outcomeOf(cp1, ['doctor'], 1)).ids).toEqual(
    expect.arrayContaining(['keepalived-not-running', 'virtual-address-unheld']),
  );
  expect((await outcomeOf(w1, ['doctor'], 1)).ids).toContain('virtual-address-unheld');
  await outcomeOf(cp2, ['reconfigure']);
  await expectPodRuns(cp2, 'w1');
});

test(
  "cluster apply takes over kubeadm's cluster, gives it the address and a control plane, and upgrades its packages",
  { timeout: 1_500_000 },
  async ({ lab }) => {
    const [from, to] = ['1.33.4', '1.34.3'];
    const operator = await Operator.create(lab);
    const [cp1, w1, cp2] = await Promise.all([
      operator.host('cp1', { number: 11, kubernetes: from }),
      operator.host('w1', { number: 12, kubernetes: from }),
      operator.host('cp2', { number: 13, kubernetes: from, init: 'sysv' }),
    ]);
    await initCluster(cp1, { tool: 'kubeadm' });
    await joinCluster(w1, cp1, { tool: 'kubeadm' });
    await w1.must('echo "maxPods: 99" >>/var/lib/kubelet/config.yaml');
    await cp1.must("sed -i 's/- kube-scheduler$/&\\n    - --v=1/' /etc/kubernetes/manifests/kube-scheduler.yaml");
    const file = { hosts: [cp1, w1, cp2], cluster: { kubernetesVersion: `v${from}` } };
    await operator.writeFile(file);
    expect((await outcome(operator, ['apply', '--yes'])).findings).toContainEqual(
      expect.objectContaining({ id: 'hand-edit-not-shared', hosts: ['cp1'] }),
    );
    expect(await membersOf(cp1)).toEqual(['cp1', 'cp2']);
    expect(await w1.read('/etc/kubernetes/kubelet.conf')).toContain(virtualAddress);
    expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false });

    for (const host of file.hosts) await host.installKubernetes(to, ['kubeadm']);
    await operator.writeFile({ ...file, cluster: { kubernetesVersion: `v${to}` } });
    const planned = await outcome(operator, ['apply', '--dry-run']);
    expect(planned.findings).toContainEqual(expect.objectContaining({ id: 'kubelet-not-upgraded' }));
    const upgradeKubelet = `test "$KUBERNETES_VERSION" = ${to}; ln -sf "$(dirname "$(readlink /usr/bin/kubeadm)")/kubelet" /usr/bin/kubelet`;
    await operator.writeFile({ ...file, cluster: { kubernetesVersion: `v${to}` }, fields: { upgradeKubelet } });
    await outcome(operator, ['apply', '--yes']);
    expect(await nodesOf(cp1)).toBe(`cp1 Ready v${to}\ncp2 Ready v${to}\nw1 Ready v${to}`);
    expect(await w1.read('/var/lib/kubelet/config.yaml')).toContain('maxPods: 99');
    expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false });
  },
);

test('a backup of a cluster with the address restores on a fresh host', async ({ lab }) => {
  const layers = [await serverLayer()];
  const cp = await lab.host('cp', { layers });
  await writeClusterConfig(cp);
  await outcomeOf(cp, ['init', '--config', configPath, FLAG]);
  const archive = Buffer.from(await cp.must('nodeboot backup b.tar.gz >/dev/null; base64 b.tar.gz'), 'base64');
  const fresh = await lab.host('cp2', { layers, init: 'openrc' });
  await fresh.write('/root/b.tar.gz', archive);
  await cp.destroy();
  const other = await lab.host('other', { init: 'none', images: false });
  await other.must(`ip address add ${virtualAddress}/32 dev eth0`);
  expect((await outcomeOf(fresh, ['restore', 'b.tar.gz', '--yes'], 2)).ids).toContain('virtual-address-in-use');
  await other.destroy();
  await outcomeOf(fresh, ['restore', 'b.tar.gz', '--yes']);
  await expectPodRuns(fresh);

  await fresh.destroy();
  const far = await lab.host('cp3', { layers });
  await far.must(
    `ip address add ${far.address}/25 dev eth0; ip address del ${far.address}/24 dev eth0; ip route replace default via 10.77.0.1`,
  );
  await far.write('/root/b.tar.gz', archive);
  expect((await outcomeOf(far, ['restore', 'b.tar.gz', '--yes'])).ids).toContain('virtual-address-unusable');
  await outcomeOf(far, ['reconfigure', '--yes', '--virtual-address=10.77.0.100']);
  await expectPodRuns(far);
});
