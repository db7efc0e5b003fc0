// One cluster, through the changes of its life.
import { expect } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import * as life from './support/lifecycle.ts';

const ARCHIVE = '/root/cluster.tar.gz';
const certSANs = ['api.lab.invalid'];

const shared = sharedLab(async (lab) => {
  const [cp, worker] = await Promise.all([
    lab.host('cp', { init: 'openrc', number: 11 }),
    lab.host('worker', { number: 12 }),
  ]);
  await initCluster(cp);
  await joinCluster(worker, cp);
  return { lab, cp, expectWitnesses: await life.plantWitnesses(cp, 'worker') };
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

test('a destroyed control plane is restored on a fresh host, and its worker reconnects', async () => {
  const { lab, cp, expectWitnesses } = shared();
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
