// Three control planes under three inits and a worker, while a client keeps reading and writing Secrets through each.
import { describe, expect } from 'vitest';
import { expectPodRuns, initCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { Operator, serverLayer, virtualAddress } from '../lab/ssh.ts';
import { killApplyAt, outcome } from './support/hosts.ts';
import { download, outcomeOf, plantWitnesses } from './support/lifecycle.ts';
import * as maintenance from './support/maintenance.ts';

const { archivesIn, conditionOf, expectKubeletVerifies, expectOneKey, requestAs } = maintenance;
const LONG = { timeout: 1_800_000 };
const PATIENT = { timeoutMs: 400_000, intervalMs: 2000 };

describe('a highly available cluster', () => {
  const shared = sharedLab(async (lab) => {
    const operator = await Operator.create(lab);
    const inits = { cp1: 'systemd', cp2: 'openrc', cp3: 'runit', w1: 'systemd' } as const;
    const all = await Promise.all(
      Object.entries(inits).map(([name, init], index) => operator.host(name, { init, number: 11 + index })),
    );
    const writeFile = (fields: object, hosts = all) =>
      operator.writeFile({ hosts, nodeboot: { virtualAddress, ...fields } });
    await writeFile({});
    await outcome(operator, ['apply', '--yes']);
    const [cp1, cp2, cp3, w1] = all as [Host, Host, Host, Host];
    const controlPlanes = [cp1, cp2, cp3];
    const expectWitnesses = await plantWitnesses(cp1, 'w1');
    const stopClient = await maintenance.startSecretsClient(operator.machine, controlPlanes);
    const kept = { archive: Buffer.alloc(0) as Buffer, key: '' };
    return { lab, operator, all, cp1, cp2, cp3, w1, controlPlanes, writeFile, expectWitnesses, stopClient, kept };
  });
  const settings = { ...maintenance.EVERYTHING, backups: { every: '5m', keep: 2, command: ['cp', '-t', '/root'] } };

  test('cluster apply turns everything on, although it is killed in two stages', LONG, async () => {
    const { operator, all, cp1, cp2, controlPlanes, writeFile, kept } = shared();
    expect(await maintenance.keysInEtcd(cp1)).toEqual(['plain']);
    for (const host of all) expect(await host.must('find /etc -name "nodeboot-maintain*"')).toBe('');
    await writeFile(settings);
    await killApplyAt(operator, cp2, 'reconfigure --yes', { remoteToo: true, delayMs: 5000 });
    await killApplyAt(operator, cp2, 'secrets rotate-key', { delayMs: 1000 });
    await outcome(operator, ['apply', '--yes']);
    kept.key = await expectOneKey(controlPlanes);
    for (const host of all) await expectKubeletVerifies(cp1, host);
    expect(await outcome(operator, ['apply'])).toMatchObject({ changed: false });
  });

  test('each control plane takes a backup, and hands it to the command', LONG, async () => {
    const { cp2, controlPlanes, kept } = shared();
    for (const cp of controlPlanes) await eventually(async () => (await archivesIn(cp, '/root')).length > 0, PATIENT);
    // One from after the encryption was turned on.
    await cp2.must('rm /var/backups/nodeboot/*Z.tar.gz');
    const [file] = await eventually(async () => (await archivesIn(cp2)).length > 0 && archivesIn(cp2), PATIENT);
    kept.archive = await download(cp2, file!);
    expect(await cp2.kubectl('describe', 'node', 'cp2')).toMatch(/BackupDone .* nodeboot +Wrote and verified/);
  });

  test('rotate-key on one control plane is killed at each stage, and finishes', LONG, async () => {
    const { cp1, controlPlanes, kept } = shared();
    const args = ['secrets', 'rotate-key', '--yes'];
    // With its own schedule stopped, no stage ends without this command.
    await cp1.must('systemctl stop nodeboot-maintain.timer nodeboot-maintain.service');
    const stage = async () =>
      atob(
        await eventually(() =>
          cp1.kubectl('-n', 'kube-system', 'get', 'secret', 'nodeboot-encryption', '-o', 'jsonpath={.data.stage}'),
        ),
      );
    const seen: string[] = [];
    for (let kills = 0; kills < 3; kills++) {
      const before = await cp1.read(maintenance.KEY_FILE);
      const running = cp1.start(['nodeboot', ...args]);
      const written = eventually(async () => (await cp1.read(maintenance.KEY_FILE)) !== before, {
        ...PATIENT,
        intervalMs: 200,
      });
      await Promise.race([written, running.result]);
      await running.signal('SIGKILL');
      const { status, output } = await running.result;
      expect(status, output).toBe(137);
      seen.push(await stage());
    }
    expect(seen).toEqual(['add-key', 'promote-key', 'drop-key']);
    const { keys } = await outcomeOf(cp1, args);
    expect([await expectOneKey(controlPlanes)]).toEqual(keys);
    expect(keys).not.toEqual([kept.key]);
    expect((await outcomeOf(cp1, ['doctor'], 1)).ids).toContain('maintenance-not-running');
    await outcomeOf(cp1, ['reconfigure']);
  });

  test('cluster rotate-key keeps the old key while a Secret cannot be rewritten', LONG, async () => {
    const { operator, cp1, controlPlanes } = shared();
    const before = await expectOneKey(controlPlanes);
    const group = 'admissionregistration.k8s.io/v1';
    const rule = {
      apiGroups: [''],
      apiVersions: ['v1'],
      operations: ['UPDATE'],
      resources: ['secrets'],
      resourceNames: ['word-3'],
    };
    const policy = {
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression: 'false', message: 'frozen' }],
    };
    const items = [
      { apiVersion: group, kind: 'ValidatingAdmissionPolicy', metadata: { name: 'frozen' }, spec: policy },
      {
        apiVersion: group,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata: { name: 'frozen' },
        spec: { policyName: 'frozen', validationActions: ['Deny'] },
      },
    ];
    await cp1.write('/root/frozen.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    await cp1.kubectl('apply', '-f', '/root/frozen.json');
    const { errors } = await outcome(operator, ['rotate-key', '--yes'], 1);
    expect(errors).toMatchObject([{ id: 'encryption-unfinished', cause: expect.stringContaining('default/word-3.') }]);
    for (const cp of controlPlanes) expect(await cp.read(maintenance.KEY_FILE)).toContain(before);

    await cp1.kubectl('delete', '-f', '/root/frozen.json');
    await outcome(operator, ['rotate-key', '--resume']);
    expect(await expectOneKey(controlPlanes)).not.toBe(before);
  });

  test('no Secret was ever misread, and the workload has kept running', async () => {
    const { stopClient, expectWitnesses } = shared();
    await stopClient();
    await expectWitnesses();
  });

  test("requests for another node's address, the API's name or a longer name stay pending", async () => {
    const { cp1, cp2, w1 } = shared();
    const dishonest = {
      address: `DNS:w1,IP:${cp2.address}`,
      api: `DNS:kubernetes.default.svc,IP:${w1.address}`,
      virtual: `DNS:w1,IP:${virtualAddress}`,
      longer: `DNS:w1.example.com,IP:${w1.address}`,
    };
    for (const [name, altNames] of Object.entries(dishonest)) await requestAs(cp1, w1, name, altNames);
    await requestAs(cp1, w1, 'honest', `DNS:w1,IP:${w1.address}`);
    await eventually(async () => (await conditionOf(cp1, 'honest')) === 'Approved');
    for (const name of Object.keys(dishonest)) expect(await conditionOf(cp1, name)).toBe('');
    const { findings } = JSON.parse((await cp2.nodeboot('doctor', '--json')).stdout);
    const causes = findings.filter(({ id }) => id === 'kubelet-request-doubtful').map(({ cause }) => cause);
    expect(causes).toHaveLength(4);
    expect(causes.join()).toContain('"w1.example.com" is not the Node\'s name');
  });

  test('a control plane and a worker that join get the key and their certificates', LONG, async () => {
    const { operator, cp1, cp2, cp3, w1, writeFile } = shared();
    await outcome(operator, ['remove', 'cp3', '--yes']);
    expect(await cp3.must('find /etc -name "nodeboot-*"')).toBe('');
    await cp1.kubectl('delete', 'pods', '--all');
    await outcome(operator, ['remove', 'w1', '--yes']);
    await writeFile(settings);
    await outcome(operator, ['apply', '--yes']);
    await expectOneKey([cp3, cp1, cp2]);
    for (const host of [cp3, w1]) await expectKubeletVerifies(cp1, host);
  });

  test('a scheduled backup from before the rotations restores on a fresh host', LONG, async () => {
    const { lab, all, kept } = shared();
    for (const host of all) await host.destroy();
    const fresh = await lab.host('fresh', { init: 's6', number: 21, layers: [await serverLayer()] });
    await fresh.write('/root/b.tar.gz', kept.archive);
    await outcomeOf(fresh, ['restore', 'b.tar.gz', '--yes', maintenance.FROM_CHECKOUT]);
    expect(await fresh.kubectl('get', 'secret', 'word-3', '-o', 'jsonpath={.data.word}')).toBe(btoa('word 3'));
    expect(await expectOneKey([fresh])).toBe(kept.key);
    await expectPodRuns(fresh);
    await expectKubeletVerifies(fresh, fresh);
    await eventually(async () => (await archivesIn(fresh)).length > 0);
  });
});

test("with the backups' disk full, the older ones stay and doctor says so", async ({ lab }) => {
  const cp = await lab.host('cp', { init: 'sysv' });
  await cp.must(
    'mkdir /srv/backups; mount -t tmpfs -o size=40m tmpfs /srv/backups; echo mine >/srv/backups/other.tar.gz',
  );
  await maintenance.initWith(cp, { backups: { every: '1m', keep: 1, directory: '/srv/backups' } });
  const archives = () => archivesIn(cp, '/srv/backups');
  await eventually(async () => (await archives()).length > 0);
  const older = await archives();
  await cp.must('cat /dev/zero >/srv/backups/filler || true');
  await eventually(
    async () => {
      const { findings } = await outcomeOf(cp, ['doctor'], 1);
      expect(findings).toContainEqual(expect.objectContaining({ id: 'backup-overdue' }));
      expect(findings.find(({ id }) => id === 'maintenance-failed').cause).toContain('its disk is full');
    },
    { timeoutMs: 300_000, intervalMs: 10_000 },
  );
  expect(await archives()).toEqual(older);
  expect(await cp.kubectl('describe', 'node', 'cp')).toMatch(/Warning +BackupFailed/);

  await cp.must('rm /srv/backups/filler');
  await eventually(async () => (await archives()).join() !== older.join() && (await archives()).length === 1);
  await eventually(() => outcomeOf(cp, ['doctor']));
  expect(await cp.must('ls -A /srv/backups | grep -v Z.tar.gz')).toBe('other.tar.gz');

  await cp.must('umount /srv/backups');
  await cp.powerCut();
  await eventually(async () => (await archives()).length > 0);
  await maintenance.reconfigureTo(cp, {});
  expect(await cp.must('find /etc -name "*nodeboot-maintain*"; pgrep -f "[m]aintain-loop" || true')).toBe('');
});

test("reconfigure encrypts kubeadm's cluster, whose upgrade keeps that, and lost keys come back", async ({ lab }) => {
  const cp = await lab.host('cp', { init: 'systemd' });
  await initCluster(cp, { tool: 'kubeadm' });
  await cp.kubectl('create', 'secret', 'generic', 'word', '--from-literal=word=kept');
  expect((await outcomeOf(cp, ['secrets', 'rotate-key', '--yes'], 2)).ids).toEqual(['encryption-off']);
  await maintenance.reconfigureTo(cp, { encryptSecrets: true });
  const key = await expectOneKey([cp]);
  expect((await maintenance.reconfigureTo(cp, {}, 2)).ids).toEqual(['change-unsafe']);
  await cp.must(['kubeadm', 'upgrade', 'node', 'phase', 'control-plane', '--etcd-upgrade=false']);
  expect(await cp.read('/etc/kubernetes/manifests/kube-apiserver.yaml')).toContain(maintenance.KEY_FILE);

  await cp.kubectl('-n', 'kube-system', 'delete', 'secret', 'nodeboot-encryption');
  await eventually(async () =>
    expect((await outcomeOf(cp, ['status'])).encryption).toMatchObject({ stage: 'done', keys: [key] }),
  );
  await cp.must(`rm ${maintenance.KEY_FILE}`);
  await outcomeOf(cp, ['reconfigure', maintenance.FROM_CHECKOUT]);
  expect(await expectOneKey([cp])).toBe(key);
  await cp.must(`sed -i 's/- secrets/- secrets\\n      - configmaps/' ${maintenance.KEY_FILE}`);
  expect((await outcomeOf(cp, ['secrets', 'rotate-key', '--yes'], 2)).ids).toEqual(['encryption-keys-unusable']);
  await eventually(async () => expect((await outcomeOf(cp, ['status'], 1)).ids).toEqual(['encryption-keys-unusable']));
  expect(await cp.kubectl('get', 'secret', 'word', '-o', 'jsonpath={.data.word}')).toBe(btoa('kept'));
});

test('with no init, a loop of its own runs it', async ({ lab }) => {
  const cp = await lab.host('cp', { init: 'none' });
  await maintenance.initWith(cp, { backups: { every: '1m' } });
  await eventually(async () => (await archivesIn(cp)).length > 0);
  await cp.must('nodeboot reset --force');
  await eventually(async () => expect(await cp.must('pgrep -af "[m]aintain" || true')).toBe(''), { timeoutMs: 20_000 });
});
