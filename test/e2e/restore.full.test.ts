import { expect } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import { asControlPlane, freshControlPlaneJoin, initFirst, membersOf } from './support/control-planes.ts';
import * as life from './support/lifecycle.ts';

const ARCHIVE = '/root/cluster.tar.gz';
const RESTORE = ['restore', ARCHIVE, '--yes'];
const ENCRYPTION = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{ aescbc: { keys: [{ name: one, secret: ${Buffer.alloc(32, 7).toString('base64')} }] } }, { identity: {} }]
`;

test("kubeadm's cluster comes back at another address, with the key that its Secrets need", async ({ lab }) => {
  const [cp, worker, fresh] = await Promise.all([
    lab.host('cp', { files: { '/etc/secret/encryption.yaml': ENCRYPTION } }),
    lab.host('worker', { init: 'openrc' }),
    lab.host('fresh', { init: 'runit' }),
  ]);
  const apiServer = {
    extraArgs: [{ name: 'encryption-provider-config', value: '/enc/encryption.yaml' }],
    extraVolumes: [{ name: 'enc', hostPath: '/etc/secret', mountPath: '/enc' }],
  };
  await initCluster(cp, { tool: 'kubeadm', config: { cluster: { apiServer } } });
  await joinCluster(worker, cp);
  const expectWitnesses = await life.plantWitnesses(cp, 'worker');
  await cp.kubectl('create', 'secret', 'generic', 'sealed', '--from-literal=word=open');
  await life.outcomeOf(cp, ['backup', ARCHIVE]);
  await cp.must(
    `mkdir /tmp/x && cd /tmp/x && tar -xzf ${ARCHIVE} && sha256sum -c SHA256SUMS && etcdutl snapshot status etcd/snapshot.db`,
  );
  await fresh.write(ARCHIVE, await life.download(cp, ARCHIVE));

  expect((await life.outcomeOf(fresh, RESTORE, 2)).ids).toEqual(['restore-member-alive']);
  await cp.destroy();
  const { stdout } = succeeded(await fresh.nodeboot(...RESTORE, '--dry-run'));
  expect(stdout).not.toContain(Buffer.alloc(32, 7).toString('base64'));
  expect(await life.nodeFiles(fresh)).toBe('');

  await life.killAt(fresh, RESTORE, /run etcdutl/);
  await life.killAt(fresh, RESTORE, /write .*kubelet\/config\.yaml/);
  const { elsewhere } = await life.outcomeOf(fresh, RESTORE);
  expect(await fresh.kubectl('get', 'secret', 'sealed', '-o', 'jsonpath={.data.word}')).toBe(btoa('open'));
  expect(elsewhere).toEqual([
    { nodes: ['worker'], command: `nodeboot reconfigure --api-server ${fresh.address}:6443` },
  ]);
  await worker.must(`${elsewhere[0].command} --yes`);
  await expectWitnesses(fresh);
  await life.expectDnsWorks(fresh, 'worker');
  expect((await life.outcomeOf(fresh, ['status'])).state).toBe('finished');
});

test('a control plane that has lost its quorum is restored in place, and another joins it', async ({ lab }) => {
  const hosts = await Promise.all([
    lab.host('cp1'),
    lab.host('cp2', { init: 'sysv' }),
    lab.host('cp3', { init: 's6' }),
  ]);
  const [cp1, cp2, cp3] = hosts;
  await initFirst(cp1, { endpoint: (await lab.loadBalancer(hosts)).endpoint });
  await joinCluster(cp2, cp1, { args: asControlPlane });
  const expectWitnesses = await life.plantWitnesses(cp1, 'cp2');
  await life.outcomeOf(cp1, ['backup', ARCHIVE]);
  await cp2.write(ARCHIVE, await life.download(cp1, ARCHIVE));
  await cp1.destroy();

  const { setAside } = await life.outcomeOf(cp2, RESTORE);
  expect(await cp2.exists(`${setAside.at(-1)}/snap/db`)).toBe(true);
  await expectWitnesses(cp2);
  succeeded(await cp3.run(await freshControlPlaneJoin(cp2)));
  expect(await membersOf(cp3)).toEqual(['cp2', 'cp3']);
  await expectPodRuns(cp3);
});
