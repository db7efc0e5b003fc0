import { expect } from 'vitest';
import { expectPodRuns, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import { asControlPlane, expectServes, freshControlPlaneJoin, initFirst, membersOf } from './support/control-planes.ts';

test('three control planes outlive the loss of one, and nodeboot replaces it', async ({ lab }) => {
  const hosts = await Promise.all([
    lab.host('cp1'),
    lab.host('cp2', { init: 'openrc' }),
    lab.host('cp3'),
    lab.host('cp4', { init: 'runit' }),
  ]);
  const [cp1, cp2, cp3, cp4] = hosts;
  const { endpoint } = await lab.loadBalancer(hosts);
  await initFirst(cp1, { endpoint });
  await joinCluster(cp2, cp1, { args: asControlPlane });
  await joinCluster(cp3, cp1, { tool: 'kubeadm', args: asControlPlane });
  expect(await membersOf(cp2)).toEqual(['cp1', 'cp2', 'cp3']);

  // The first one holds every lease, so its loss is the hardest.
  await cp1.powerOff();
  await Promise.all([expectServes(cp2), expectServes(cp3)]);
  await eventually(() => cp2.kubectl('--request-timeout=5s', 'get', 'nodes'));
  const guarded = await cp2.nodeboot('etcd', 'remove', 'cp3', '--yes');
  expect(guarded).toMatchObject({ status: 2, stderr: expect.stringContaining('etcd-quorum-guard') });

  const join = cp4.start(await freshControlPlaneJoin(cp2));
  await join.waitForLine(/nodeboot etcd remove cp1/);
  succeeded(await cp3.nodeboot('etcd', 'remove', 'cp1', '--delete-node', '--yes'));
  succeeded(await join.result);

  expect(await membersOf(cp4)).toEqual(['cp2', 'cp3', 'cp4']);
  expect(await cp4.kubectl('get', 'nodes', '-l', 'node-role.kubernetes.io/control-plane', '-o', 'name')).toBe(
    'node/cp2\nnode/cp3\nnode/cp4',
  );
  await expectPodRuns(cp4);
});
