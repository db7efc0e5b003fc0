// Three control planes and two workers under three inits, through the changes of their life. The figures that it prints
// depend on the machine's load; `npm run bench` measures them alone.
import { expect } from 'vitest';
import { API_URL, deployWeb, holdersAmong, NODE_PORT, startProbing } from '../lab/availability.ts';
import { createBundle } from '../lab/bundles.ts';
import { fetchAcrossNodes } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { Operator, sudoUser, type ClusterFileOptions } from '../lab/ssh.ts';
import { membersOf } from './support/control-planes.ts';
import { expectNoSecretsLeft, killApplyAt, nodesOf, outcome } from './support/hosts.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const INITS = { cp1: 'systemd', cp2: 'openrc', cp3: 'runit', w1: 'systemd', w2: 'openrc' } as const;
const LONG = { timeout: 1_800_000 };

const shared = sharedLab(async (lab) => {
  const operator = await Operator.create(lab);
  const booting = Object.entries(INITS).map(([name, init], index) =>
    operator.host(name, { init, bare: true, number: 11 + index }),
  );
  const all = await Promise.all(booting);
  await lab.site({ versions: [OLD, NEW] });
  for (const version of [OLD, NEW]) await createBundle(lab, `${version}.tar`, ['--pod-network=add-on.yaml'], version);
  const writeFile = (version: string, cluster = {}, more: Partial<ClusterFileOptions> = {}) =>
    operator.writeFile({
      hosts: all.map((host) => [host, host.name === 'cp2' ? { ssh: `${sudoUser}@${host.address}` } : {}]),
      cluster: { kubernetesVersion: `v${version}`, networking: undefined, ...cluster },
      fields: { install: { bundle: `/bundles/${version}.tar` } },
      ...more,
    });
  return { lab, operator, all, writeFile, controlPlanes: (): Host[] => all.slice(0, 3) };
});

const expectAllAt = (cp: Host, version: string, names = Object.keys(INITS)) =>
  eventually(async () => expect(await nodesOf(cp)).toBe(names.map((name) => `${name} Ready v${version}`).join('\n')));

test('bare hosts become the cluster, although the run is killed at each stage', LONG, async () => {
  const { operator, all, writeFile } = shared();
  const [cp1, cp2, , w1] = all as [Host, Host, Host, Host];
  await writeFile(OLD);
  await killApplyAt(operator, w1, 'preflight');
  await killApplyAt(operator, cp1, 'init', { remoteToo: true, delayMs: 12_000 });
  await killApplyAt(operator, cp2, 'join', { remoteToo: true, delayMs: 15_000 });
  await outcome(operator, ['apply', '--yes']);
  await expectAllAt(cp1, OLD);
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2', 'cp3']);
  await expectNoSecretsLeft(cp1);
  expect((await fetchAcrossNodes(cp1, { from: 'w1', to: 'w2' })).page).toBe('Hello from w2');
  expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false });
  const doctor = await outcome(operator, ['doctor']);
  expect(doctor.ids).toEqual([]);
  expect(doctor.stderr).not.toContain('range-overlaps-network');
});

test('a bad API server flag stops at the first control plane, rolled back', LONG, async () => {
  const { operator, controlPlanes, writeFile } = shared();
  await writeFile(OLD, { apiServer: { extraArgs: [{ name: 'no-such-flag', value: 'true' }] } });
  const { errors, findings, phases } = await outcome(operator, ['apply', '--yes'], 1);
  expect(errors).toMatchObject([{ id: 'component-unknown-flag', hosts: { length: 1 } }]);
  expect(JSON.stringify(errors)).toMatch(/cluster.yaml, line \d+/);
  expect(findings.at(-1).id).toBe('rolled-back');
  expect(phases.filter(({ name }) => name.endsWith('/reconfigure'))).toHaveLength(1);
  for (const cp of controlPlanes())
    expect(await cp.must('cat /etc/kubernetes/manifests/*')).not.toContain('no-such-flag');
  await writeFile(OLD);
  expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false });
});

test('a new version upgrades them all, while the API and a Service keep answering', LONG, async () => {
  const { operator, all, writeFile } = shared();
  const [cp1, , , w1] = all as [Host, Host, Host, Host];
  await writeFile(NEW);
  expect((await outcome(operator, ['apply', '--yes'], 2)).errors[0].cause).toContain('no controller');
  await cp1.kubectl('delete', 'pods', '--all');
  await deployWeb(cp1, 2);
  const stop = await startProbing(operator.machine, [API_URL, `http://${cp1.address}:${NODE_PORT}/`]);
  await killApplyAt(operator, w1, 'upgrade node', { remoteToo: true, delayMs: 3000 });
  await outcome(operator, ['apply', '--yes']);
  // Far less than a restart of an API server, or the start of a replica, would take.
  expect(Math.max(...(await stop()))).toBeLessThan(10_000);
  await expectAllAt(cp1, NEW);
  expect(await cp1.kubectl('-n', 'kube-system', 'get', 'pods', '-o', 'jsonpath={..spec..image}')).not.toContain(OLD);
  expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false });
});

test(
  'the holder of the address is switched off, kubeadm joins through it, and the host is replaced',
  LONG,
  async () => {
    const { lab, operator, all, controlPlanes, writeFile } = shared();
    const [lost] = (await holdersAmong(controlPlanes())) as [Host];
    const survivor = controlPlanes().find((host) => host !== lost)!;
    const stop = await startProbing(operator.machine, [API_URL]);
    await lost.powerOff();
    const w3 = await lab.host('w3', { number: 16, cni: false });
    const [endpoint, , token, , hash] = (
      await eventually(() => survivor.must('nodeboot token create --print-join-command'))
    )
      .split(' ')
      .slice(2);
    await w3.packageKubelet();
    await w3.must([
      'kubeadm',
      'join',
      endpoint!,
      `--token=${token}`,
      `--discovery-token-ca-cert-hash=${hash}`,
      '--ignore-preflight-errors=SystemVerification',
    ]);
    expect((await stop())[0]).toBeLessThan(15_000);
    expect((await outcome(operator, ['apply', '--yes'], 2)).ids).toEqual(['ssh-unreachable']);

    await lost.destroy();
    const index = all.indexOf(lost);
    all[index] = await operator.host(lost.name, { init: 's6', bare: true, number: 11 + index });
    await writeFile(NEW);
    expect((await outcome(operator, ['apply', '--yes'], 2)).ids).toEqual(['host-replaced']);
    await outcome(operator, ['remove', lost.name, '--yes']);
    expect((await outcome(operator, ['apply', '--yes'])).findings).toContainEqual(
      expect.objectContaining({ id: 'node-not-listed' }),
    );
    await expectAllAt(survivor, NEW, [...Object.keys(INITS), 'w3']);
    expect(await membersOf(survivor)).toEqual(['cp1', 'cp2', 'cp3']);
    expect((await outcome(operator, ['remove', 'w3', '--yes'], 2)).ids).toEqual(['host-still-running']);
  },
);

test('reset leaves no node and no address', LONG, async () => {
  const { operator, all } = shared();
  await outcome(operator, ['reset', '--yes']);
  expect(await holdersAmong(all)).toEqual([]);
  expect((await outcome(operator, ['status'], 1)).hosts.map(({ state }) => state)).toEqual(Array(5).fill('not-joined'));
});
