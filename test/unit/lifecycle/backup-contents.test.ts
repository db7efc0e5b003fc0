import { describe, expect, test } from 'vitest';
import { systemError } from '../../../src/host/preview/overlay-disk.ts';
import { filesToBackUp } from '../../../src/lifecycle/backup/contents.ts';
import { readBackup } from '../../../src/lifecycle/backup/read.ts';
import { settingsToBackUp } from '../../../src/lifecycle/backup/settings.ts';
import { writeBackup } from '../../../src/lifecycle/backup/write.ts';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { upstreamLike } from '../../e2e/support/distribution-services.ts';
import { controlPlane, EXTERNAL, podYaml } from './backup-support.ts';

async function contentsOf(...args: Parameters<typeof controlPlane>) {
  const { host, installed, settings } = await controlPlane(...args);
  const { tree, gaps } = await filesToBackUp(host.files, installed, settings);
  const others = Object.keys(tree.files).filter((path) => !path.startsWith('/etc/kubernetes/'));
  return { ...tree, others: others.toSorted(), gaps: gaps.map(({ cause }) => cause) };
}

const apiServer = (flags: Record<string, string>, ...volumes: string[]) =>
  `apiServer:
  extraArgs: ${JSON.stringify(Object.entries(flags).map(([name, value]) => ({ name, value })))}
  extraVolumes: [${volumes.map((volume, at) => `{name: v${at}, ${volume}}`).join(', ')}]`;
const empty = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, '']));

describe('a backup holds', () => {
  test('what is mounted, and no log, database, trust store or file of the host', async () => {
    const wanted = ['/etc/admission/a', '/srv/audit/policy.yaml'];
    const logs = ['/srv/audit/audit.json', '/srv/audit/audit-2030-01-01T00-00-00.000.json.gz', '/srv/audit/old.log.1'];
    const body = apiServer(
      { 'audit-policy-file': '/audit/policy.yaml', 'audit-log-path': '/audit/audit.json' },
      'hostPath: /srv/audit, mountPath: /audit',
      'hostPath: /etc/admission, mountPath: /admission, readOnly: true',
      'hostPath: /etc/localtime, mountPath: /etc/localtime, readOnly: true',
    );
    const files = empty(...wanted, ...logs, '/etc/localtime', '/etc/ssl/certs/x.pem', '/var/lib/etcd/member/snap/db');
    expect(await contentsOf(body, { files })).toMatchObject({ others: wanted, gaps: [] });
  });

  test('what flags name under /run and in a trust store, and what those files name', async () => {
    const body = apiServer(
      { 'oidc-ca-file': '/etc/ssl/certs/oidc.pem', 'admission-control-config-file': '/run/admission.yaml' },
      'hostPath: /run, mountPath: /run',
    );
    const files = {
      '/run/admission.yaml': 'plugins: [{path: podsecurity.yaml}, {configuration: {kubeConfigFile: /run/hook.conf}}]',
      '/run/hook.conf': 'clusters: [{cluster: {certificate-authority: /etc/ssl/certs/hook.pem}}]',
      ...empty('/run/podsecurity.yaml', '/etc/ssl/certs/oidc.pem', '/etc/ssl/certs/hook.pem'),
    };
    const found = await contentsOf(body, { files: { ...files, ...empty('/run/other', '/etc/ssl/certs/other.pem') } });
    expect(found).toMatchObject({ others: Object.keys(files).toSorted(), gaps: [] });
  });

  test('what any static pod mounts, whatever its size, but not the whole host', async () => {
    const many = Array.from({ length: 600 }, (_, at) => `/opt/kms/many/${at}`);
    const files = {
      '/etc/kubernetes/manifests/kms.json': podYaml(
        { env: [{ name: 'TOKEN_FILE', value: '/host/etc/token' }], args: ['--listen=/kms/absent.sock'] },
        { '/kms': '/opt/kms', '/host': '/' },
      ),
      '/opt/kms/large': Buffer.alloc(5 << 20),
      ...empty('/etc/token', '/etc/other', ...many),
    };
    const others = ['/etc/token', '/opt/kms/large', ...many].toSorted();
    expect(await contentsOf('', { files })).toMatchObject({ others, gaps: [] });
  });

  test("another pod's data, what lies among its logs, and its own folder in a trust store", async () => {
    const mounts = { '/data': '/opt/data', '/logs': '/opt/logs', '/ca': '/etc/ssl/certs/kms' };
    const others = ['/etc/ssl/certs/kms/ca.pem', '/opt/data/key', '/opt/logs/token'];
    const files = {
      '/etc/kubernetes/manifests/kms.yaml': podYaml({ args: ['--data-dir=/data', '--log-dir=/logs'] }, mounts),
      ...empty(...others, '/opt/logs/kms.INFO'),
    };
    expect(await contentsOf('', { files })).toMatchObject({ others, gaps: [] });
  });

  test('linked folders, also where they lead in a circle', async () => {
    const links = { '/srv/a/b': '/srv/b', '/srv/b/a': '../a', '/srv/a/up': '..', '/srv/a/nowhere': 'gone' };
    const body = apiServer({}, 'hostPath: /srv/a, mountPath: /a');
    const found = await contentsOf(body, { files: empty('/srv/b/key', '/srv/other'), links });
    expect(found).toMatchObject({ others: ['/srv/a/b/key'], gaps: [], links: { '/srv/a/b': '/srv/b' } });
  });

  test("the kubelet's files, and those that they name", async () => {
    const files = {
      '/var/lib/kubelet/config.yaml': 'tlsCertFile: /srv/tls.crt\nresolvConf: /etc/resolv.conf\ncgroupRoot: /srv',
      '/var/lib/kubelet/kubeadm-flags.env': 'KUBELET_KUBEADM_ARGS="--config-dir=/srv/conf.d --root-dir=/data"',
      '/etc/default/kubelet':
        'KUBELET_EXTRA_ARGS=--image-credential-provider-bin-dir=/srv/bin --image-credential-provider-config=/srv/p.yaml\n# --a-file=/gone',
      '/srv/p.yaml': 'providers: [{name: provider}]',
      '/etc/systemd/system/kubelet.service.d/20-own.conf': '[Service]\nNice=-5',
      ...empty('/srv/tls.crt', '/srv/conf.d/10.conf', '/srv/bin/provider'),
    };
    const unwanted = {
      '/etc/systemd/system/kubelet.service.d/10-kubeadm.conf': 'ExecStart=/usr/bin/kubelet',
      ...empty('/etc/resolv.conf', '/srv/other', '/srv/bin/containerd', '/data/pods/x'),
    };
    const found = await contentsOf('', { files: { ...files, ...unwanted } });
    expect(found).toMatchObject({ others: Object.keys(files).toSorted(), gaps: [] });
  });

  test.each(['/root', '/tmp', '/home/al'])('of patches in %s those that apply, and nothing else', async (folder) => {
    const patches = [`${folder}/etcd+json.json`, `${folder}/more/kube-apiserver.yaml`];
    const files = empty(...patches, `${folder}/.ssh/authorized_keys`, `${folder}/cluster.yaml`, `${folder}/etcd.bak`);
    const { host, installed, settings } = await controlPlane('', { files });
    const { tree, gaps } = await filesToBackUp(host.files, installed, { ...settings, patchesDirectory: folder });
    expect([Object.keys(tree.files).filter((path) => path.startsWith(folder)), gaps]).toEqual([patches, []]);
    const moved = await filesToBackUp(host.files, installed, { ...settings, patchesDirectory: `${folder}/moved` });
    expect(moved.gaps).toMatchObject([{ cause: expect.stringContaining(`${folder}/moved, is missing`) }]);
  });

  test("a folder below one of the system's that is mounted by itself, but not the system's own", async () => {
    const others = ['/usr/lib/kms/credentials', '/var/log/kubernetes/x.yaml'];
    const mounts = { '/a': '/usr/lib/kms', '/b': '/lib/modules', '/c': '/usr/local/bin', '/d': '/var/log' };
    const files = {
      '/etc/kubernetes/manifests/kms.yaml': podYaml({}, mounts),
      ...empty(
        ...others,
        '/lib/modules/6/a.ko',
        '/usr/local/bin/runc',
        '/var/log/messages',
        '/var/log/kubernetes/a.log',
      ),
    };
    const body = apiServer({}, 'hostPath: /var/log/kubernetes, mountPath: /a, readOnly: true');
    expect(await contentsOf(body, { files })).toMatchObject({ others, gaps: [] });
  });

  test('a credential provider in /usr/bin, and a resolver file of your own', async () => {
    const flags = '--image-credential-provider-bin-dir=/usr/bin --image-credential-provider-config=/etc/providers';
    const files = {
      '/var/lib/kubelet/kubeadm-flags.env': `KUBELET_KUBEADM_ARGS="${flags}"`,
      '/var/lib/kubelet/config.yaml': 'resolvConf: /etc/kubelet-resolv.conf',
      '/etc/providers/a.yaml': 'providers: [{name: ecr}, {name: gone}]',
      '/usr/bin/ecr': '#!/usr/bin/env sh',
      '/etc/kubelet-resolv.conf': '',
    };
    expect(await contentsOf('', { files: { ...files, '/usr/bin/env': '' } })).toMatchObject({
      others: Object.keys(files).toSorted(),
      gaps: ['/usr/bin/gone is missing, but /etc/providers/a.yaml refers to it.'],
    });
  });

  const [UNIT, DROP_IN] = ['kubelet.service', 'kubelet.service.d/10-kubeadm.conf'];
  const packaged = (name: string): string => upstreamLike('/usr/bin/kubelet')[`/usr/lib/systemd/system/${name}`];

  test('no unit or drop-in that is as it was packaged', async () => {
    const files = Object.fromEntries([UNIT, DROP_IN].map((name) => [`/etc/systemd/system/${name}`, packaged(name)]));
    expect(await contentsOf('', { files })).toMatchObject({ others: [], gaps: [] });
  });

  test.each([
    ['kubelet.service.d/20-site.conf', 'ExecStart=\nExecStart=/usr/bin/kubelet --max-pods=200', []],
    [UNIT, packaged(UNIT).replace('/kubelet', '/kubelet --config=/srv/own'), ['/srv/own']],
    [DROP_IN, `${packaged(DROP_IN)}EnvironmentFile=-/srv/own\n`, ['/srv/own']],
  ])("an operator's %s that sets ExecStart", async (name, text, named) => {
    const path = `/etc/systemd/system/${name}`;
    const found = await contentsOf('', { files: { [path]: text, '/srv/own': '' } });
    expect(found).toMatchObject({ others: [path, ...named], gaps: [] });
  });
});

describe('a gap is', () => {
  test('the data of a second etcd', async () => {
    const pod = podYaml({ command: ['etcd', '--data-dir=/d'] }, { '/d': '/var/lib/etcd2' });
    const files = { '/etc/kubernetes/manifests/second.yaml': pod, '/var/lib/etcd2/member/snap/db': '' };
    const { host, installed, settings } = await controlPlane('', { files });
    expect((await filesToBackUp(host.files, installed, settings)).gaps).toEqual([
      { kind: 'other-pod', cause: expect.stringContaining('does not include its data in /var/lib/etcd2') },
    ]);
  });

  test('a file that a flag or a file names, or a mount, that is missing', async () => {
    const body = apiServer(
      { 'encryption-provider-config': '/a/key.yaml', 'admission-control-config-file': '/a/admission.yaml' },
      'hostPath: /srv/a, mountPath: /a',
      'hostPath: /srv/b, mountPath: /b, pathType: File',
    );
    const { gaps } = await contentsOf(body, { files: { '/srv/a/admission.yaml': 'plugins: [{path: /a/pod.yaml}]' } });
    expect(gaps.toSorted()).toEqual([
      "/srv/a/key.yaml is missing, but kube-apiserver's --encryption-provider-config refers to it.",
      '/srv/a/pod.yaml is missing, but /srv/a/admission.yaml refers to it.',
      '/srv/b is missing, but kube-apiserver mounts it.',
    ]);
  });

  test('a file that cannot be read, and a manifest that has been moved away', async () => {
    const { host, installed, settings } = await controlPlane();
    await host.files.remove('/etc/kubernetes/manifests/etcd.yaml');
    const readRange = host.disk.readRange.bind(host.disk);
    host.disk.readRange = (path, ...rest) =>
      path.endsWith('sa.key') ? Promise.reject(systemError('EIO', path)) : readRange(path, ...rest);
    expect((await filesToBackUp(host.files, installed, settings)).gaps.map(({ cause }) => cause)).toEqual([
      '/etc/kubernetes/manifests/etcd.yaml is missing, or is not a pod manifest.',
      '/etc/kubernetes/pki/sa.key cannot be read (EIO).',
    ]);
  });

  test('settings that are guessed, and not those that the journal has', async () => {
    const { host, installed, settings } = await controlPlane();
    const gapsOf = async (source) => (await settingsToBackUp(host, { installed, source }, settings)).gaps;
    expect([await gapsOf('files'), await gapsOf('journal')]).toMatchObject([[{ kind: 'settings' }], []]);
  });
});

describe('an incomplete backup', () => {
  const incomplete = { kind: 'failed', findings: [{ id: 'backup-incomplete' }] };

  test('fails and writes nothing, unless it is allowed', async () => {
    const node = await controlPlane(EXTERNAL);
    await expect(writeBackup(node, '/b', { ...node, allows: () => false })).rejects.toMatchObject(incomplete);
    expect(node.host.effects).toEqual([]);
  });

  test('is allowed before an upgrade for an external etcd, which it records, and not for a missing key', async () => {
    const node = await controlPlane(EXTERNAL);
    await writeBackup(node, '/b', node);
    expect((await readBackup(node.host, '/b')).index.gaps).toMatchObject([{ kind: 'external-etcd' }]);
    await node.host.files.remove('/etc/kubernetes/pki/sa.key');
    await expect(writeBackup(node, '/c', node)).rejects.toMatchObject(incomplete);
  });

  test.each([
    ['once', 1, []],
    ['all the time', Infinity, [{ kind: 'other-pod', cause: expect.stringContaining('/srv/data/db kept changing') }]],
  ])("does not hold up an upgrade where another pod's file changes %s", async (_often, times, gaps) => {
    const pod = podYaml({}, { '/d': '/srv/data' });
    const files = { '/etc/kubernetes/manifests/db.yaml': pod, '/srv/data/db': 'x', '/srv/data/still': 'x' };
    const node = await controlPlane(EXTERNAL, { files });
    const { disk } = node.host;
    const readRange = disk.readRange.bind(disk);
    let changes = 0;
    disk.readRange = (path, offset, length) => {
      if (path === '/srv/data/db' && length > 1 && changes < times) {
        disk.entries.set(path, { type: 'file', mode: 0o600, content: Buffer.alloc(++changes + 1) });
      }
      return readRange(path, offset, length);
    };
    await writeBackup(node, '/b', node);
    const { index } = await readBackup(node.host, '/b');
    expect(index.gaps.slice(1)).toEqual(gaps);
    expect(['db', 'still'].map((name) => `/srv/data/${name}` in index.files)).toEqual([gaps.length === 0, true]);
    const strict = writeBackup(node, '/c', { ...node, allows: ({ kind }) => kind === 'external-etcd' });
    expect(
      await strict.then(
        () => true,
        () => false,
      ),
    ).toBe(gaps.length === 0);
  });

  test('never replaces a whole one', async () => {
    const whole = readFileSync(join(import.meta.dirname, 'fixtures/v1.tar.gz'));
    const node = await controlPlane(EXTERNAL, { files: { '/b': whole } });
    await expect(writeBackup(node, '/b', { ...node, allows: () => true })).rejects.toMatchObject(incomplete);
    expect(await node.host.files.readBytes('/b')).toEqual(whole);
  });

  test("replaces another, and is then the caller's", async () => {
    const node = await controlPlane(EXTERNAL);
    await writeBackup(node, '/root/b', node);
    await node.host.files.chown('/root/b', { uid: 1000, gid: 1000 });
    await writeBackup(node, '/root/b', node);
    expect(await node.host.files.stat('/root/b')).toMatchObject({ mode: 0o600, owner: { uid: 0, gid: 0 } });
    expect(await node.host.files.list('/root')).toEqual(['b']);
  });
});
