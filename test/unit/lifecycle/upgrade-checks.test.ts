import { expect, test } from 'vitest';
import { checkEtcdStep } from '../../../src/lifecycle/etcd-members.ts';
import { once } from '../../../src/model/once.ts';
import { etcdTagOf } from '../../../src/model/releases.ts';
import { versionOf } from '../../../src/model/version.ts';
import { preflight } from '../support/preflight-node.ts';
import { configOf, madeNode, NEW, RunningNode } from '../support/simulation/running-node.ts';

const made = once(() => madeNode());

test.each([
  [['3.5.32', '3.6.5'], '3.6.5', []],
  [['3.5.32', '3.5.24'], '3.6.5', ['warning']],
  [['3.6.8'], '3.7.0', ['warning']],
  [['3.6.11', '3.5.32'], '3.7.0', ['error']],
  [['3.5.32', undefined], '3.6.5', ['error']],
  [[], '3.6.5', ['error']],
])('members at %j, going to %s: %j', (versions, target, severities) => {
  const members = versions.map((version): [string, string?] => ['cp', version]);
  expect(checkEtcdStep(members, versionOf(target)).map(({ severity }) => severity)).toEqual(severities);
});

test("etcd's tag follows the patch of Kubernetes, as in kubeadm", () => {
  expect(['v1.33.5', 'v1.33.6', 'v1.34.9'].map(etcdTagOf)).toEqual(['3.5.21-0', '3.5.24-0', '3.6.5-0']);
});

test('an upgrade that skips a minor of etcd, by what the member reports, is refused before any change', async () => {
  const node = Object.assign(new RunningNode(await made()), { etcdVersion: '3.4.23' });
  expect(await node.run(`upgrade apply ${NEW}`)).toMatchObject({ ids: ['etcd-version-step'], changed: [] });
});

test('cgroup v1 is judged by the target version and the planned settings', async () => {
  const node = new RunningNode({ ...(await madeNode(configOf('', '', NEW))), installedKubelet: NEW });
  node.startKubelet();
  await node.files.remove('/sys/fs/cgroup/cgroup.controllers');
  const mount = '2 1 0:2 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n';
  await node.edit('/proc/self/mountinfo', (text) => text + mount);
  const { ids, changed } = await node.run('upgrade apply v1.35.0');
  expect([ids.at(-1), changed]).toEqual(['cgroup-v1-refused', []]);
  await node.edit('/var/lib/kubelet/config.yaml', (text) => `${text}failCgroupV1: false\n`);
  expect((await node.run('upgrade apply v1.35.0', { dryRun: true })).ids).not.toContain('cgroup-v1-refused');
});

test.each([
  [36, false, []],
  [37, false, ['warning']],
  [38, false, ['error']],
  [38, true, []],
])('a kubelet of 1.%d, where the runtime has RuntimeConfig: %s', async (minor, announcesDriver, severities) => {
  const kubelet = () => ({ stdout: `Kubernetes v1.${minor}.0\n` });
  const { findings } = await preflight({ programs: { kubelet }, runtime: { announcesDriver } });
  expect(findings.filter(({ id }) => id === 'runtime-too-old').map(({ severity }) => severity)).toEqual(severities);
});

test("before the new kubelet starts, a definition from its package is replaced, and the operator's edit is not", async () => {
  const node = new RunningNode(await made());
  const [unit, prepare] = ['/etc/systemd/system/kubelet.service', '/etc/nodeboot/kubelet-prepare.sh'];
  const original = node.read(unit);
  await node.run(`upgrade apply ${NEW}`);
  await node.edit(unit, () => '[Service]\nExecStart=/usr/bin/kubelet\n');
  await node.edit(prepare, (text) => `${text}# mine\n`);
  node.installedKubelet = NEW;
  expect(await node.run('upgrade node')).toMatchObject({ failure: undefined, ids: ['service-replaced'] });
  expect(node.read(unit)).toBe(original);
  expect(node.read(prepare)).toContain('# mine');
});

test("an operator's drop-in with its own command is not overridden by a change", async () => {
  const node = new RunningNode(await madeNode(configOf(), { files: { '/usr/bin/kubelet': '' } }));
  const directory = '/etc/systemd/system/kubelet.service.d';
  await node.files.write(
    `${directory}/override.conf`,
    '[Service]\nExecStart=\nExecStart=/usr/local/bin/wrapper\n',
    0o644,
  );
  await node.run(`upgrade apply ${NEW}`);
  node.installedKubelet = NEW;
  expect(await node.run('upgrade node')).toMatchObject({ failure: undefined });
  expect(node.read(`${directory}/zz-nodeboot.conf`)).toBeUndefined();
});
