import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ConnectionError } from '../../../src/host/network.ts';
import { parsePod } from '../../../src/lifecycle/backup/pod-files.ts';
import { archivedPki, readBackup } from '../../../src/lifecycle/backup/read.ts';
import { writeBackup } from '../../../src/lifecycle/backup/write.ts';
import { asSingleMember, restoredContents } from '../../../src/lifecycle/restore/contents.ts';
import { Copies } from '../../../src/lifecycle/restore/copies.ts';
import { restoreFiles, saveCopies } from '../../../src/lifecycle/restore/files.ts';
import * as guards from '../../../src/lifecycle/restore/guards.ts';
import { withoutKeptFiles } from '../../../src/lifecycle/restore/left-alone.ts';
import { readInstalledNode } from '../../../src/state/installed-node.ts';
import { fakeHost, fakeContext, type FakeHostOptions } from '../support/fake-host.ts';
import { controlPlane, EXTERNAL, podYaml } from './backup-support.ts';

const V1 = readFileSync(join(import.meta.dirname, 'fixtures/v1.tar.gz'));
const FOLDER = '/var/lib/nodeboot/backups/before-restore-x';
const CONFIG = '/var/lib/kubelet/config.yaml';
const FLAGS = '/var/lib/kubelet/kubeadm-flags.env';
const OWNER = { uid: 12, gid: 34 };

/** A host that is to become node2 at 192.0.2.20, under an init whose driver is cgroupfs. */
async function restoring(archive: Buffer, options: FakeHostOptions = {}, isResumed = false) {
  const host = fakeHost({ ...options, files: { '/b': archive, ...options.files } });
  const { backup, leftAlone } = await withoutKeptFiles(host.files, await readBackup(host, '/b'), { isResumed });
  const old = backup.index.settings;
  const settings = {
    ...old,
    node: { ...old.node, name: 'node2' },
    localAPIEndpoint: { advertiseAddress: '192.0.2.20', bindPort: 6443 },
  };
  const base = { ...fakeContext(host), settings, origins: [], init: { cgroupDriver: 'cgroupfs' } as never, backup };
  const context = {
    ...base,
    contents: await restoredContents(base, backup),
    copies: new Copies(host, 'before-restore-x'),
  };
  const restore = async (copies = context.copies) => {
    await saveCopies({ ...base, input: { ...context, copies } } as never);
    await restoreFiles({ ...base, input: { ...context, copies } } as never);
  };
  return { ...context, files: host.files, restore, leftAlone };
}

async function editedArchive() {
  const volumes = `apiServer:
  extraArgs: [{name: audit-log-path, value: /logs/audit.log}]
  extraVolumes:
    - {name: enc, hostPath: /srv/enc, mountPath: /enc}
    - {name: logs, hostPath: /srv/logs, mountPath: /logs, pathType: Directory}`;
  const node = await controlPlane(EXTERNAL + volumes, {
    files: {
      '/srv/secret/key': 'the key',
      '/srv/logs/audit.log': '',
      [CONFIG]: '# mine\nmaxPods: 200\ncgroupDriver: systemd\nresolvConf: /run/systemd/resolve/resolv.conf\n',
      [FLAGS]: 'KUBELET_KUBEADM_ARGS="--node-ip=192.0.2.10 --v=2"\n',
    },
    links: { '/srv/enc/key': '../secret/key' },
  });
  const { files } = node.host;
  await files.chmod('/srv/secret', 0o700);
  for (const path of ['/srv/secret', '/srv/secret/key', '/srv/logs']) await files.chown(path, OWNER);
  await writeBackup(node, '/b', node);
  return (await files.readBytes('/b'))!;
}

describe('a restore', () => {
  test('restores files, directories and links with their modes and owners', async () => {
    const { files, restore } = await restoring(await editedArchive());
    await restore();
    expect([await files.read('/srv/enc/key'), await files.readLink('/srv/enc/key')]).toEqual([
      'the key',
      '../secret/key',
    ]);
    expect(
      await Promise.all(['/srv/secret', '/srv/secret/key', '/srv/logs'].map((path) => files.stat(path))),
    ).toMatchObject([
      { mode: 0o700, owner: OWNER },
      { mode: 0o644, owner: OWNER },
      { type: 'directory', owner: OWNER },
    ]);
    expect(await files.exists(FOLDER)).toBe(false);
  });

  test("changes in the kubelet's files only the host-specific values", async () => {
    const { contents, host } = await restoring(await editedArchive());
    expect(contents.get(CONFIG)).toBe('# mine\nmaxPods: 200\ncgroupDriver: cgroupfs\n');
    expect(contents.get(FLAGS)).toBe('KUBELET_KUBEADM_ARGS="--hostname-override=node2 --node-ip=192.0.2.20 --v=2"\n');
    expect(host.effects).toEqual([]);
  });

  test("of format 1 keeps the host's own kubelet settings", async () => {
    const { files, restore } = await restoring(V1, { files: { [CONFIG]: 'maxPods: 7\ncgroupDriver: cgroupfs\n' } });
    await restore();
    expect(await files.read(CONFIG)).toBe('maxPods: 7\ncgroupDriver: cgroupfs\n');
  });

  test("changes in etcd's manifest only the member's identity", () => {
    const peer = '--initial-advertise-peer-urls=https://192.0.2.20:2380';
    const joined = ['--name', 'cp1', '--initial-cluster=cp0=x,cp1=y', '--initial-cluster-state=existing'];
    const manifest = podYaml({ command: ['etcd', peer, ...joined, '--quota-backend-bytes=9'] }, {});
    expect(parsePod(asSingleMember(manifest, { from: 'cp1', to: 'cp2' }))!.spec!.containers[0]!.command).toEqual([
      'etcd',
      peer,
      '--name=cp2',
      '--initial-cluster=cp2=https://192.0.2.20:2380',
      '--quota-backend-bytes=9',
    ]);
  });

  test('keeps a copy of what each attempt replaces, and can roll back', async () => {
    const { files, host, restore, copies } = await restoring(await editedArchive(), {
      files: { [CONFIG]: 'first', '/srv/secret/key': 'newer' },
    });
    await files.chown(CONFIG, OWNER);
    await restore();
    expect(await files.stat(FOLDER + CONFIG)).toMatchObject({ mode: 0o644, owner: OWNER });
    expect(await files.read(`${FOLDER}/srv/secret/key`)).toBe('newer');
    await copies.rollBack();
    expect([await files.read(CONFIG), await files.read('/srv/secret/key')]).toEqual(['first', 'newer']);
    expect(await files.stat('/srv/secret')).toMatchObject({ mode: 0o755, owner: { uid: 0 } });
    expect(await readInstalledNode(host)).toBeUndefined();

    await files.write(CONFIG, 'second', 0o644);
    await restore(new Copies(host, 'before-restore-x'));
    expect([await files.read(FOLDER + CONFIG), await files.read(`${FOLDER}/2${CONFIG}`)]).toEqual(['first', 'second']);
  });
});

async function archiveOf(files: Record<string, string>, body = '') {
  const node = await controlPlane(EXTERNAL + body, { files });
  await writeBackup(node, '/b', node);
  return (await node.host.files.readBytes('/b'))!;
}

describe("a program or another pod's volume", () => {
  const [DB, LOG, PROGRAM, ADMIN] = [
    '/srv/data/db',
    '/srv/data/wal/1',
    '/usr/local/bin/kms',
    '/etc/kubernetes/admin.conf',
  ];
  const mounts = { '/d': '/srv/data', '/bin': '/usr/local/bin', '/admin': ADMIN };
  const archived = {
    '/etc/kubernetes/manifests/kms.yaml': podYaml({ command: ['/bin/kms'] }, mounts),
    ...Object.fromEntries([DB, LOG, PROGRAM, ADMIN].map((path) => [path, 'old'])),
  };

  test.each([
    ['is restored on a new host', {}, false, ['old', 'old', 'old'], []],
    ['is restored where the kubelet has created an empty file', { [DB]: '' }, false, ['old', 'old', 'old'], []],
    [
      'is kept if the host has it',
      { [DB]: 'new', [PROGRAM]: 'new' },
      false,
      ['new', undefined, 'new'],
      ['/srv/data', PROGRAM],
    ],
    ['is not mixed with newer data', { '/srv/data/wal/2': 'new' }, true, [undefined, undefined, 'old'], ['/srv/data']],
    ['is completed after an attempt that was killed', { [DB]: 'old' }, true, ['old', 'old', 'old'], []],
  ])('%s', async (_name, present, isResumed, expected, left) => {
    const options = { files: { ...present, [ADMIN]: 'new' } };
    const { files, restore, leftAlone } = await restoring(await archiveOf(archived), options, isResumed);
    await restore();
    expect(await Promise.all([DB, LOG, PROGRAM, ADMIN].map((path) => files.read(path)))).toEqual([...expected, 'old']);
    expect(leftAlone).toEqual(left);
  });
});

test("a restore keeps the kubelet's own resolver file and its setting", async () => {
  const archive = await archiveOf({ [CONFIG]: 'resolvConf: /etc/own.conf\n', '/etc/own.conf': 'nameserver 192.0.2.1' });
  const { files, restore } = await restoring(archive);
  await restore();
  expect(await files.read(CONFIG)).toContain('resolvConf: /etc/own.conf');
  expect(await files.read('/etc/own.conf')).toBe('nameserver 192.0.2.1');
});

describe('a restore refuses', () => {
  const refusal = (id: string) => ({ kind: 'refused', findings: [{ id }] });

  test('to take keys from an API server whose etcd is external', async () => {
    const [KEYS, MANIFEST] = ['/srv/enc/keys.yaml', '/etc/kubernetes/manifests/kube-apiserver.yaml'];
    const body = `apiServer:
  extraArgs: [{name: encryption-provider-config, value: /enc/keys.yaml}]
  extraVolumes: [{name: enc, hostPath: /srv/enc, mountPath: /enc}]`;
    const [encrypted, plain] = [await archiveOf({ [KEYS]: 'old' }, body), await archiveOf({})];
    const check = async (archive: Buffer, files: Record<string, string>) => {
      const context = await restoring(archive, { files });
      await guards.refuseOlderKeys(context.files, context);
    };
    const pod = podYaml({ command: ['--encryption-provider-config=/enc/keys.yaml'] }, { '/enc': '/srv/enc' });
    await expect(check(encrypted, { [KEYS]: 'new' })).rejects.toMatchObject(refusal('change-unsafe'));
    await expect(check(plain, { [KEYS]: 'new', [MANIFEST]: pod })).rejects.toMatchObject(refusal('change-unsafe'));
    await expect(check(encrypted, { [KEYS]: 'old', [MANIFEST]: pod })).resolves.toBeUndefined();
    await expect(check(encrypted, { [MANIFEST]: pod })).resolves.toBeUndefined();
  });

  test('a node whose cluster it cannot identify', async () => {
    const { host, backup } = await restoring(V1, { files: { '/etc/kubernetes/manifests/etcd.yaml': '' } });
    const check = async () => guards.refuseOtherNode(host, backup, await readInstalledNode(host), { isResumed: false });
    await expect(check()).rejects.toMatchObject(refusal('node-in-other-cluster'));
    const authority = Buffer.from(archivedPki(backup, 'ca.crt')!).toString('base64');
    const kubeconfig = `clusters: [{cluster: {server: "https://x", certificate-authority-data: ${authority}}}]`;
    await host.files.write('/etc/kubernetes/admin.conf', kubeconfig, 0o600);
    await expect(check()).resolves.toBeUndefined();
  });

  test("while a member that only this host's stopped etcd knows of may run", async () => {
    const servedCertificate = async (target: string) => {
      throw new ConnectionError('no answer to the handshake', { stage: 'tls', code: 'ETIMEDOUT', target });
    };
    const files = { '/var/lib/etcd/member/snap/db': '{"id":1,"peerURLs":["https://192.0.2.7:2380"]}' };
    const context = await restoring(V1, { files, network: { servedCertificate } });
    const check = (node) => guards.refuseRunningMembers(context, context.backup, undefined, { node });
    await expect(check(context.settings.node)).rejects.toMatchObject({
      kind: 'refused',
      findings: [{ id: 'restore-member-unknown', cause: expect.stringContaining('192.0.2.7:2379') }],
    });
    await expect(check({ ignorePreflightErrors: ['EtcdMemberUnknown'] })).resolves.toBeUndefined();
  });

  test('an archive that would serve an empty cluster', async () => {
    const { host, backup } = await restoring(V1);
    const withoutSnapshot = { ...backup, index: { ...backup.index, etcd: undefined } };
    await expect(guards.refuseUnusableBackup(host, withoutSnapshot)).rejects.toThrow('the cluster would be empty');
  });
});
