import { describe, expect, test } from 'vitest';
import { checkPodInputs } from '../../../../src/diagnosis/checks/pod-inputs.ts';
import { checkWrittenPaths } from '../../../../src/diagnosis/checks/written-paths.ts';
import { STATIC_PODS, type StaticPodName } from '../../../../src/model/paths.ts';
import { staticPod } from '../../../../src/node/static-pod.ts';
import { contextOn } from '../../pki/support.ts';
import { fakeHost } from '../../support/fake-host.ts';

const named = (values: Record<string, string>) => Object.entries(values).map(([name, value]) => ({ name, value }));
const etcd = (flags = {}, more = {}) => ({ etcd: { local: { extraArgs: named(flags), ...more } } });
const apiServer = (flags = {}, ...extraVolumes: object[]) => ({ apiServer: { extraArgs: named(flags), extraVolumes } });
const volume = (hostPath: string, more = {}) => ({ name: 'extra', hostPath, mountPath: hostPath, ...more });

async function podOf(name: StaticPodName, cluster: object, patch?: object) {
  const host = fakeHost({ files: patch ? { [`/patches/${name}.json`]: JSON.stringify(patch) } : {} });
  const context = await contextOn(host, { cluster });
  return staticPod({ host, settings: { ...context.settings, patchesDirectory: patch && '/patches' } }, name);
}
const causes = (findings) => findings.map(({ cause }) => cause);

test.each(STATIC_PODS)('%s as nodeboot makes it passes on an empty host, wherever its folders are', async (name) => {
  for (const cluster of [{}, { certificatesDir: '/srv/pki', ...etcd({}, { dataDir: '/srv/etcd' }) }]) {
    const pod = await podOf(name, cluster);
    expect([...checkWrittenPaths(pod), ...(await checkPodInputs(fakeHost(), pod))]).toEqual([]);
  }
});

describe('written paths', () => {
  const container = (fields: object) => ({ spec: { containers: [{ name: 'etcd', ...fields }] } });
  test.each([
    ['data-dir', etcd({ 'data-dir': '/data/etcd' }), undefined, '/data/etcd (--data-dir), which is not on a volume'],
    ['a name that only begins alike', etcd({ 'data-dir': '/var/lib/etcd2' }), undefined, '/var/lib/etcd2'],
    ['a way out by ..', etcd({ 'data-dir': '/var/lib/etcd/../x' }), undefined, '/var/lib/x'],
    ['wal-dir under /tmp', etcd({ 'wal-dir': '/tmp/wal' }), undefined, '/tmp/wal (--wal-dir)'],
    ['a relative path', etcd({ 'wal-dir': 'wal' }), undefined, '/wal'],
    ['a log', etcd({ 'log-outputs': 'stderr,/var/log/etcd.log' }), undefined, '/var/log/etcd.log'],
    ['a variable', etcd({}, { extraEnvs: named({ ETCD_WAL_DIR: '/wal' }) }), undefined, '/wal (--wal-dir)'],
    ['a configuration file', etcd({ 'config-file': '/var/lib/etcd/conf' }), undefined, 'cannot check'],
    ['patched arguments', {}, container({ args: ['-data-dir', '/data'] }), '/data (--data-dir)'],
    ['no data-dir at all', {}, container({ command: ['etcd', '--name=a'] }), '/a.etcd'],
    [
      'a read-only mount',
      {},
      container({ volumeMounts: [{ mountPath: '/var/lib/etcd', readOnly: true }] }),
      'read-only',
    ],
    ['an emptyDir', {}, { spec: { volumes: [{ name: 'etcd-data', hostPath: null, emptyDir: {} }] } }, 'not a hostPath'],
    ['behind a sidecar', etcd({ 'wal-dir': '/wal' }), container({ name: 'sidecar', image: 'x' }), '/wal'],
  ])('etcd is refused with %s', async (_name, cluster, patch, words) => {
    const findings = checkWrittenPaths(await podOf('etcd', cluster, patch));
    expect(findings).toMatchObject([
      { severity: 'error', check: 'WrittenPaths', cause: expect.stringContaining(words) },
    ]);
  });

  test('a volume that a patch adds counts, also through a variable', async () => {
    const patch = container({ volumeMounts: [{ name: 'wal', mountPath: '/wal' }], env: named({ DISK: '/wal' }) });
    Object.assign(patch.spec, { volumes: [{ name: 'wal', hostPath: { path: '/ssd/wal' } }] });
    expect(checkWrittenPaths(await podOf('etcd', etcd({ 'wal-dir': '$(DISK)/log' }), patch))).toEqual([]);
  });

  test.each([
    ['/var/log/audit/log', [], 1],
    ['/var/log/audit/log', [volume('/var/log/audit', { readOnly: true })], 1],
    ['/var/log/audit/log', [volume('/var/log/audit')], 0],
    ['-', [], 0],
    ['/dev/stdout', [], 0],
  ])('the audit log at %s with %j: %d errors', async (path, volumes, count) => {
    const pod = await podOf('kube-apiserver', apiServer({ 'audit-log-path': path }, ...volumes));
    expect(checkWrittenPaths(pod)).toHaveLength(count);
  });
});

describe('inputs', () => {
  const encryption = { 'encryption-provider-config': '/enc/enc.yaml' };
  const folder = volume('/srv/enc', { mountPath: '/enc', pathType: 'DirectoryOrCreate' });
  const check = async (cluster: object, files = {}, options = {}) =>
    checkPodInputs(fakeHost({ files }), await podOf('kube-apiserver', cluster), options);

  test('a file is looked for where its volume has it on the host', async () => {
    expect(await check(apiServer(encryption, folder), { '/srv/enc/enc.yaml': 'x' })).toEqual([]);
    expect(await check(apiServer(encryption, folder), { '/enc/enc.yaml': 'x' }, { joining: true })).toMatchObject([
      {
        severity: 'error',
        check: 'PodInput--srv-enc-enc.yaml',
        cause:
          '/srv/enc/enc.yaml is missing on this host, and kube-apiserver needs it for --encryption-provider-config.',
        remedies: [{ text: expect.stringContaining('Copy it from a control-plane node') }],
      },
    ]);
  });

  test('a file that no volume brings in', async () => {
    expect(causes(await check(apiServer(encryption), { '/enc/enc.yaml': 'x' }))).toEqual([
      expect.stringContaining('is not mounted into'),
    ]);
  });

  test('a file that is a volume is named once, also where an earlier start left a directory', async () => {
    const cluster = apiServer(encryption, volume('/enc/enc.yaml', { pathType: 'File' }));
    expect(causes(await check(cluster))).toEqual([expect.stringContaining('is missing')]);
    expect(causes(await check(cluster, { '/enc/enc.yaml/': '' }))).toEqual([expect.stringContaining('is a directory')]);
  });

  test.each([
    ['Directory', 1],
    ['File', 1],
    ['DirectoryOrCreate', 0],
    ['Socket', 0],
  ])('an absent volume of type %s: %d errors', async (pathType, count) => {
    expect(await check(apiServer({}, volume('/srv/x', { pathType })))).toHaveLength(count);
  });

  test("a file of the user's among the certificates is not taken for one that nodeboot makes", async () => {
    const cluster = apiServer({ 'oidc-ca-file': '/etc/kubernetes/pki/oidc.crt' });
    expect(await check(cluster)).toHaveLength(1);
    expect(await check(cluster, {}, { coming: ['/etc/kubernetes/pki/oidc.crt'] })).toEqual([]);
  });
});
