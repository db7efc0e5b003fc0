// One cluster from one file, over real SSH and with real keepalived.
import { expect } from 'vitest';
import { API_URL, holdersAmong } from '../lab/availability.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import { Operator, sudoUser, type ClusterFileOptions } from '../lab/ssh.ts';
import { membersOf } from './support/control-planes.ts';
import { expectNoSecretsLeft, killApplyAt, nodesOf, outcome } from './support/hosts.ts';

const shared = sharedLab(async (lab) => {
  const operator = await Operator.create(lab);
  const [cp1, cp2, w1] = await Promise.all([
    operator.host('cp1', { number: 11, init: 'openrc' }),
    operator.host('cp2', { number: 12 }),
    operator.host('w1', { number: 13, init: 'runit' }),
  ]);
  const worker = { ssh: `${sudoUser}@${w1.address}`, labels: { 'node-role.kubernetes.io/worker': '' } };
  const file: ClusterFileOptions = { hosts: [cp1, cp2, [w1, worker]] };
  return { operator, cp1, cp2, w1, file };
});

test('what keeps nodeboot from a host is named before any change', async () => {
  const { operator, cp1, cp2, w1, file } = shared();
  await operator.writeFile({ hosts: [...file.hosts, [w1, { ssh: 'root@10.77.0.77' }]] });
  await operator.machine.must(`ssh-keygen -R ${cp2.address}`);
  await w1.must(`sed -i s/NOPASSWD:// /etc/sudoers.d/${sudoUser}`);
  const { errors } = await outcome(operator, ['apply', '--yes'], 2);
  expect(errors).toMatchObject([
    { id: 'ssh-host-key', hosts: [cp2.address] },
    { id: 'sudo-refused', cause: expect.stringContaining('password') },
    { id: 'ssh-unreachable', hosts: ['10.77.0.77'] },
  ]);
  await operator.admit(cp2);
  await w1.must(`sed -i 's/) /) NOPASSWD:/' /etc/sudoers.d/${sudoUser}`);

  await operator.writeFile({ hosts: [cp1, [cp2, { name: 'cp1' }]] });
  expect((await outcome(operator, ['apply', '--yes'], 2)).ids).toEqual(['host-duplicate']);
  await operator.writeFile({ ...file, nodeboot: { virtualAddress: '10.77.0.1' } });
  expect((await outcome(operator, ['apply', '--yes'], 2)).ids).toEqual(['virtual-address-in-use']);
  await operator.writeFile(file);
  expect((await outcome(operator, ['apply'], 2)).ids).toEqual(['confirmation-needed']);
  for (const host of [cp1, cp2, w1]) expect(await host.exists('/etc/kubernetes/kubelet.conf')).toBe(false);
});

test('the cluster comes up although the run is killed, and then matches the file', async () => {
  const { operator, cp1, cp2 } = shared();
  await killApplyAt(operator, cp1, 'init', { delayMs: 2000 });
  const finishing = outcome(operator, ['apply', '--yes']);
  await eventually(() => cp2.must('pgrep -f "[n]odeboot join"'));
  expect((await outcome(operator, ['apply', '--yes'], 2)).ids).toEqual(['cluster-busy']);
  await finishing;

  await eventually(async () =>
    expect(await nodesOf(cp1)).toBe('cp1 Ready v1.34.3\ncp2 Ready v1.34.3\nw1 Ready v1.34.3'),
  );
  expect(await cp1.kubectl('get', 'nodes', '-l', 'node-role.kubernetes.io/worker', '-o', 'name')).toBe('node/w1');
  expect(await holdersAmong([cp1, cp2])).toHaveLength(1);
  await expectNoSecretsLeft(cp1);
  expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false, plan: [] });
  expect((await outcome(operator, ['status'])).hosts).toMatchObject(Array(3).fill({ state: 'healthy', node: 'Ready' }));
  await operator.machine.write('/root/kubeconfig', (await operator.cluster('kubeconfig')).stdout);
  expect(await operator.machine.must('nodeboot token list --kubeconfig kubeconfig --json')).toContain('"ok": true');
});

test('the holder of the address is removed, and the other serves there', async () => {
  const { operator, cp1, cp2 } = shared();
  const [holder] = await holdersAmong([cp1, cp2]);
  const other = holder === cp1 ? cp2 : cp1;
  await outcome(operator, ['remove', holder!.name, '--yes']);
  expect(await holdersAmong([cp1, cp2])).toEqual([other]);
  expect(await membersOf(other)).toEqual([other.name]);
  expect(await holder!.must('pidof keepalived || ls /etc/nodeboot 2>/dev/null || true')).toBe('');
  await eventually(() => operator.machine.must(['curl', '-fsk', API_URL]));
});
