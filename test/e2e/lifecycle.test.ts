// One cluster, through the changes of its life.
import { expect } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { commandLineOf, editYaml } from './support/hand-edits.ts';
import * as life from './support/lifecycle.ts';

const ARCHIVE = '/root/cluster.tar.gz';
const [OLD, NEW] = ['1.33.4', '1.34.3'];
const APPLY = ['upgrade', 'apply', `v${NEW}`, '--yes'];
const SCHEDULER = '/etc/kubernetes/manifests/kube-scheduler.yaml';
const certSANs = ['api.lab.invalid'];

const serverVersion = async (cp: Host) => JSON.parse(await cp.kubectl('get', '--raw', '/version')).gitVersion;

const shared = sharedLab(async (lab) => {
  const [cp, worker] = await Promise.all([
    lab.host('cp', { kubernetes: OLD, init: 'openrc', number: 11 }),
    lab.host('worker', { kubernetes: OLD, number: 12 }),
  ]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  return { lab, cp, worker, expectWitnesses: await life.plantWitnesses(cp, 'worker') };
});

test('a new SAN is served after one command, which restarts nothing', async () => {
  const { cp } = shared();
  const [files, apiServer] = [await life.nodeFiles(cp), await life.processOf(cp, 'kube-apiserver')];
  const config = { cluster: { apiServer: { certSANs } } };
  expect((await life.reconfigure(cp, config, { args: [], status: 2 })).ids).toEqual(['confirmation-needed']);
  const { preview } = await life.reconfigure(cp, config, { args: ['--dry-run'] });
  expect(preview.files.map(({ path }) => path)).toEqual(['/etc/kubernetes/pki/apiserver.crt']);
  expect(await life.nodeFiles(cp)).toBe(files);

  expect(await life.reconfigure(cp, config)).toMatchObject({
    changed: true,
    differences: [expect.stringContaining('certSANs')],
  });
  expect(await life.askAs(cp, 'api.lab.invalid')).toBe('ok');
  expect(await life.storedConfiguration(cp)).toContain('api.lab.invalid');
  expect(await life.processOf(cp, 'kube-apiserver')).toBe(apiServer);
  expect(await life.reconfigure(cp, config)).toMatchObject({ changed: false, ids: [] });
});

test('an upgrade whose API server does not start is rolled back', async () => {
  const { cp, worker } = shared();
  await Promise.all([cp, worker].map((host) => host.installKubernetes(NEW, [])));
  const files = await life.nodeFiles(cp);
  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: '--no-such-flag' }];
  await cp.write('/root/patches/kube-apiserver+json.json', JSON.stringify(patch));
  const { ids } = await life.outcomeOf(cp, [...APPLY, '--patches', '/root/patches'], 1);
  expect(ids).toEqual(['component-unknown-flag', 'rolled-back']);
  expect(await life.nodeFiles(cp)).toBe(files);
  expect(await serverVersion(cp)).toBe(`v${OLD}`);
});

test('an upgrade keeps what was edited by hand', async () => {
  const { cp, expectWitnesses } = shared();
  await editYaml(cp, SCHEDULER, ({ spec }) => spec.containers[0].command.push('--v=3'));
  await editYaml(cp, '/var/lib/kubelet/config.yaml', (config) => (config.maxPods = 200));
  expect((await life.outcomeOf(cp, APPLY)).keptEdits).toHaveProperty([SCHEDULER]);
  expect(await serverVersion(cp)).toBe(`v${NEW}`);
  expect(await commandLineOf(cp, 'kube-scheduler')).toContain('--v=3');
  expect(await cp.read('/var/lib/kubelet/config.yaml')).toContain('maxPods: 200');
  await expectWitnesses();
});

test('renewed certificates are served, and the old ones have a copy', async () => {
  const { cp } = shared();
  const served = () => cp.must('openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509');
  const [old, scheduler] = [await served(), await life.processOf(cp, 'kube-scheduler')];
  expect((await life.outcomeOf(cp, ['certs', 'renew', 'all'])).ids).toEqual([]);
  expect(await served()).not.toBe(old);
  expect(await served()).toBe(await cp.must('cat /etc/kubernetes/pki/apiserver.crt'));
  expect(await life.processOf(cp, 'kube-scheduler')).not.toBe(scheduler);
  expect(await cp.must('cat /var/lib/nodeboot/backups/before-certs-renew-*/etc/kubernetes/pki/apiserver.crt')).toBe(
    old,
  );
});

test('a destroyed control plane is restored on a fresh host, and its worker reconnects', async () => {
  const { lab, cp, expectWitnesses } = shared();
  await life.outcomeOf(cp, ['backup', '/etc/kubernetes/manifests/cluster.tar.gz'], 3);
  await life.outcomeOf(cp, ['backup', ARCHIVE]);
  expect(await cp.must(`stat -c %a ${ARCHIVE}`)).toBe('600');
  const archive = await life.download(cp, ARCHIVE);
  await cp.kubectl('create', 'configmap', 'too-late');
  await cp.destroy();

  const fresh = await lab.host('cp2', { number: 11 });
  const altered = Buffer.from(archive);
  altered[altered.length >> 1]! ^= 1;
  for (const damaged of [archive.subarray(0, -20), altered]) {
    await fresh.write(ARCHIVE, damaged);
    expect((await life.outcomeOf(fresh, ['restore', ARCHIVE, '--yes'], 2)).ids).toEqual(['backup-damaged']);
    expect(await fresh.must('find /etc/kubernetes /var/lib/etcd /var/lib/nodeboot -type f || true')).toBe('');
  }

  await fresh.write(ARCHIVE, archive);
  expect(await life.outcomeOf(fresh, ['restore', ARCHIVE, '--yes'])).toMatchObject({ elsewhere: [], setAside: [] });
  await expectWitnesses(fresh);
  await expectPodRuns(fresh, 'worker');
  expect(await fresh.kubectl('get', 'configmap', 'too-late', '--ignore-not-found')).toBe('');
  expect(await fresh.kubectl('get', 'nodes', '-o', 'name')).toBe('node/cp2\nnode/worker');
  expect(
    Number(await fresh.kubectl('get', 'node', 'cp2', '-o', 'jsonpath={.metadata.resourceVersion}')),
  ).toBeGreaterThan(1e9);
});
