import { expect } from 'vitest';
import { expectPodRuns, initCluster, joinCluster } from '../lab/cluster.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import { succeeded } from '../lab/running.ts';
import { asControlPlane, freshControlPlaneJoin, initFirst, membersOf } from './support/control-planes.ts';
import { commandLineOf, editByHand, EDITED_FILES, ENCRYPTION, expectEditsHold } from './support/hand-edits.ts';
import * as life from './support/lifecycle.ts';

const ARCHIVE = '/root/cluster.tar.gz';
const RESTORE = ['restore', ARCHIVE, '--yes'];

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
  expect(await life.outcomeOf(cp2, ['backup', '/root/last.tar.gz'])).toMatchObject({ hasSnapshot: true, gaps: [] });

  const { setAside } = await life.outcomeOf(cp2, RESTORE);
  expect(await cp2.exists(`${setAside.at(-1)}/snap/db`)).toBe(true);
  await expectWitnesses(cp2);
  succeeded(await cp3.run(await freshControlPlaneJoin(cp2)));
  expect(await membersOf(cp3)).toEqual(['cp2', 'cp3']);
  await expectPodRuns(cp3);
});

test('every edit to a control plane holds on a host with another name, address and init', async ({ lab }) => {
  const cp = await lab.host('cp', { files: EDITED_FILES });
  await initCluster(cp, { tool: 'kubeadm' });
  await cp.must(`chmod 700 /srv/secret; chown -R 12:34 /srv/secret; head -c 300M /dev/zero >/srv/audit/large
    echo 'KUBELET_EXTRA_ARGS=--node-ip=${cp.address}' >/etc/default/kubelet`);
  await editByHand(cp);

  // With the API down and no journal, the settings come from etcd.
  await cp.must('systemctl stop kubelet; kill -9 $(pidof kube-apiserver)');
  await cp.must(`nodeboot backup - | cat >${ARCHIVE}`);
  const index = JSON.parse(await cp.must(`tar -xzOf ${ARCHIVE} backup.json`));
  expect(index).toMatchObject({ gaps: [], settings: { cluster: { networking: { podSubnet: '10.244.0.0/16' } } } });
  expect(Object.keys(index.files)).not.toContain('/var/log/audit/audit.log');
  expect(await cp.sh('nodeboot backup - >/dev/full')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('could not be written completely'),
  });
  expect((await life.outcomeOf(cp, ['backup', '-'], 3)).ids).toEqual(['usage']);
  const archive = await life.download(cp, ARCHIVE);
  await cp.destroy();

  const fresh = await lab.host('fresh', { init: 'openrc' });
  await fresh.write(ARCHIVE, archive);
  await fresh.must(`cat ${ARCHIVE} | nodeboot restore - --yes`);
  await expectEditsHold(fresh);
  expect(await commandLineOf(fresh, 'kubelet')).toContain(`--node-ip=${fresh.address}`);
  expect(await membersOf(fresh)).toEqual(['fresh']);
  expect(await fresh.must(`stat -c '%a %u:%g' /srv/secret /srv/secret/encryption.yaml /var/log/audit`)).toBe(
    '700 12:34\n644 12:34\n750 0:0',
  );
  expect(await fresh.must('readlink /srv/admission/linked; stat -c %s /srv/audit/large')).toBe(`v1\n${300 << 20}`);
  await expectPodRuns(fresh);
  expect(await fresh.must('find /var/lib/nodeboot -name "*backup.tar*" -o -name scratch')).toBe('');
});

test('a restore that fails or is interrupted leaves the node working, and one that is run again restores', async ({
  lab,
}) => {
  const cp = await lab.host('cp');
  const etcd = { local: { extraArgs: [{ name: 'wal-dir', value: '/var/lib/etcd/log' }] } };
  await initCluster(cp, { config: { cluster: { etcd } } });
  await cp.kubectl('create', 'configmap', 'witness');
  await cp.must(`mkdir /root/old; touch ${ARCHIVE}; chown 12:34 ${ARCHIVE}`);
  await life.killAt(cp, ['backup', '/root/old/killed.tar.gz'], /write .*snapshot\.db/);
  expect(await cp.must('ls -A /root/old')).toMatch(/^\.nodeboot-backup-/);
  await life.outcomeOf(cp, ['backup', ARCHIVE, '--force']);
  expect(await cp.must(`ls -A /root/old; stat -c '%a %u:%g' ${ARCHIVE}`)).toBe('600 0:0');

  await cp.must('mv /etc/kubernetes/pki/sa.pub /root');
  const partial = ['backup', '/root/partial.tar.gz'];
  expect((await life.outcomeOf(cp, partial, 1)).ids).toEqual(['backup-incomplete']);
  expect((await life.outcomeOf(cp, [...partial, '--allow-incomplete'])).gaps).toMatchObject([{ kind: 'file' }]);
  expect((await life.outcomeOf(cp, ['backup', ARCHIVE, '-f', '--allow-incomplete'], 1)).stderr).toContain(
    'is a complete backup',
  );
  await cp.must('mv /root/sa.pub /etc/kubernetes/pki');
  expect((await life.outcomeOf(cp, ['restore', '/root/partial.tar.gz'], 2)).stderr).toContain('sa.pub is missing');

  await cp.must('echo "# newer" >>/var/lib/kubelet/config.yaml');
  const [files, kubelet, member] = await Promise.all([
    life.nodeFiles(cp),
    life.processOf(cp, 'kubelet'),
    life.processOf(cp, 'etcd'),
  ]);
  const expectAsItWas = async () => {
    expect([await life.nodeFiles(cp), await life.processOf(cp, 'etcd')]).toEqual([files, member]);
    await cp.must('systemctl is-active kubelet && test ! -e /var/lib/etcd/restoring');
    expect((await life.outcomeOf(cp, ['status'])).state).toBe('finished');
  };
  await cp.must('mkdir /var/lib/nodeboot/backups; mount -t tmpfs -o size=8k full /var/lib/nodeboot/backups');
  expect((await life.outcomeOf(cp, RESTORE, 1)).ids).toEqual(expect.arrayContaining(['file-access', 'rolled-back']));
  expect(await life.processOf(cp, 'kubelet')).toBe(kubelet);
  await expectAsItWas();
  await cp.must('umount /var/lib/nodeboot/backups');

  const running = cp.start(['nodeboot', ...RESTORE, '-v', '1']);
  await running.waitForLine(/stop kubelet/);
  await running.signal('SIGTERM');
  expect(await running.result).toMatchObject({ status: 130, stderr: expect.stringContaining('rolled-back') });
  await expectAsItWas();

  const onTerminal = `echo $$ >/root/pid; exec nodeboot ${RESTORE.join(' ')} -v 1 2>/root/restore.log`;
  const hungUp = cp.start(['sh', '-c', onTerminal], { terminal: true });
  await cp.must(`timeout 200 sh -c 'until grep -qs "stop kubelet" /root/restore.log; do sleep 0.01; done'
    kill -HUP $(cat /root/pid)`);
  await hungUp.result;
  expect(await cp.read('/root/restore.log')).toMatch(
    /Interrupted by SIGHUP[^]*rolled-back|rolled-back[^]*Interrupted by SIGHUP/,
  );
  await expectAsItWas();

  await life.killAt(cp, RESTORE, /wait-control-plane/);
  await cp.powerCut();
  await eventually(() => cp.kubectl('delete', 'configmap', 'witness'), { timeoutMs: 240_000 });
  const { setAside } = await life.outcomeOf(cp, RESTORE);
  await cp.kubectl('get', 'configmap', 'witness');
  expect(await cp.read(`${setAside[0]}/var/lib/kubelet/config.yaml`)).toContain('# newer');
  await cp.must(`ls ${setAside[1]}/snap/db ${setAside[1]}/wal/*.wal`);
});
