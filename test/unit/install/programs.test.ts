import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { systemError } from '../../../src/host/preview/overlay-disk.ts';
import { removePrograms } from '../../../src/install/uninstall.ts';
import { programRelease, type ProgramName } from '../../../src/model/programs.ts';
import { CrashDisk } from '../support/simulation/crash-disk.ts';
import {
  contentsOf,
  failureOf,
  GLIBC,
  hostOn,
  install,
  installContext,
  releases,
  sha256,
  tarOf,
  VERSION,
  type Site,
  type SiteHost,
} from './support.ts';

const ALL = ['containerd', 'runc', 'cni-plugins', 'kubelet', 'kubectl'];
const KUBELET = '/usr/local/bin/kubelet';
const MIRROR = 'http://mirror.test/files';
const releaseOf = (name: ProgramName) => programRelease(name, VERSION, 'amd64');
const mirrored = (site: Site): Site => new Map([...site].map(([url, file]) => [url.replace('https:/', MIRROR), file]));

function replace(site: Site, name: ProgramName, content: string | Buffer) {
  return site.set(releaseOf(name).url, content).set(releaseOf(name).checksumUrl, sha256(content));
}

async function uninstall(host: SiteHost) {
  const context = await installContext(host);
  await removePrograms({ ...context, input: context.journal.data.install! });
  return context.findings;
}

test('a bare host gets every program once, and uninstall leaves it as it was', async () => {
  const host = hostOn(await releases());
  const before = contentsOf(host.disk);
  expect((await install(host)).names).toEqual(ALL);
  expect(await host.files.list('/usr/local/bin')).toEqual([
    'containerd',
    'containerd-shim-runc-v2',
    'ctr',
    'kubectl',
    'kubelet',
    'runc',
  ]);
  expect(await host.files.list('/opt/cni/bin')).toEqual(['bridge', 'host-local', 'loopback', 'portmap']);
  expect(await host.files.list('/var/lib/nodeboot')).toEqual(['state.json']);

  host.effects.length = host.requests.length = 0;
  expect((await install(host)).names).toEqual([]);
  expect([...host.effects, ...host.requests]).toEqual([]);
  await uninstall(host);
  expect(contentsOf(host.disk)).toEqual(before);
});

test("an arm64 host gets that architecture's files", async () => {
  const host = hostOn(await releases([VERSION], 'arm64'), { machine: { architecture: 'arm64' } });
  expect((await install(host)).names).toEqual(ALL);
  expect(host.requests).toContain('https://github.com/opencontainers/runc/releases/download/v1.4.3/runc.arm64');
});

test('what the host has is neither downloaded, replaced nor removed', async () => {
  const host = hostOn(await releases());
  for (const path of ['/usr/bin/containerd', '/usr/local/bin/kubectl', '/opt/cni/bin/bridge'])
    await host.files.write(path, 'own', 0o755);
  const before = contentsOf(host.disk);
  expect((await install(host)).names).toEqual(['runc', 'cni-plugins', 'kubelet']);
  expect(host.requests.join()).not.toMatch(/containerd|kubectl/);
  expect(contentsOf(host.disk)).toMatchObject(before);
  await uninstall(host);
  expect(contentsOf(host.disk)).toEqual(before);
});

test.each([
  ['version = 2\n[plugins."io.containerd.grpc.v1.cri".cni]\nbin_dir = "/usr/lib/cni"', '/usr/lib/cni'],
  ['version = 3\n[plugins."io.containerd.cri.v1.runtime".cni]\nbin_dirs = ["/a", "/opt/cni/bin"]', '/opt/cni/bin'],
  ['disabled_plugins = ["cri"]', '/opt/cni/bin'],
])('the CNI plugins go where an existing configuration looks (%#), also if that changes', async (config, directory) => {
  const host = hostOn(await releases(), { files: { ...GLIBC, '/etc/containerd/config.toml': config } });
  await install(host);
  expect(await host.files.list(directory)).toContain('loopback');
  await host.files.write('/etc/containerd/config.toml', '[plugins.cri.cni]\nbin_dir = "/srv/cni"', 0o644);
  expect((await install(host)).names).toEqual(['cni-plugins']);
  expect(await host.files.list('/srv/cni')).toContain('loopback');
  expect((await install(host)).names).toEqual([]);
});

test('an upgrade replaces only unchanged programs of its own, and keeps the old ones', async () => {
  const host = hostOn(await releases(['v1.33.4', VERSION]));
  await install(host, { version: 'v1.33.4' });
  expect((await install(host, { occasion: 'node' })).names).toEqual([]);
  await host.files.write('/usr/local/bin/kubectl', 'patched', 0o755);
  const { names, findings } = await install(host, { occasion: 'upgrade' });
  expect({ names, ids: findings.map(({ id }) => id) }).toEqual({ names: ['kubelet'], ids: ['program-kept'] });
  expect(await host.files.read(KUBELET)).toBe(`kubelet ${VERSION}`);
  expect(await host.files.read('/var/lib/nodeboot/previous-programs/kubelet')).toBe('kubelet v1.33.4');

  expect((await uninstall(host))[0]?.cause).toContain('/usr/local/bin/kubectl');
  expect(await host.files.list('/usr/local/bin')).toEqual(['kubectl']);
});

test('a program that was swapped for a package stays so, and one that was lost comes back', async () => {
  const host = hostOn(await releases(['v1.33.4', VERSION]));
  await install(host, { version: 'v1.33.4' });
  await host.files.move(KUBELET, '/usr/bin/kubelet');
  await host.files.remove('/usr/local/bin/ctr');
  expect((await install(host, { occasion: 'upgrade' })).names).toEqual(['containerd', 'kubectl']);
});

test.each<[string, (site: Site) => unknown, RegExp]>([
  [
    'a wrong checksum',
    (site) => site.set(releaseOf('kubectl').url, 'other'),
    /^failed checksum-mismatch: .*kubectl does not match/,
  ],
  [
    'a page in place of the checksum',
    (site) => site.set(releaseOf('runc').checksumUrl, '<html>'),
    /^failed checksum-missing/,
  ],
  [
    'a version that does not exist',
    (site) => site.delete(releaseOf('kubelet').checksumUrl),
    /^failed download-failed: .*no such file \(HTTP 404\)/,
  ],
  [
    'a program that does not run',
    (site) => replace(site, 'kubectl', 'broken'),
    /^failed program-unusable: The kubectl to install does not run/,
  ],
  [
    'another version',
    (site) => replace(site, 'kubelet', 'kubelet v1.34.30'),
    /^failed program-unusable: .*is not version v1.34.3/,
  ],
  [
    'an entry outside its folder',
    async (site) => replace(site, 'cni-plugins', gzipSync(await tarOf([['../../bin/sh', 'x']]))),
    /points outside its folder/,
  ],
  [
    'a link',
    async (site) =>
      replace(site, 'cni-plugins', gzipSync(await tarOf([['./bridge', '', { type: 'symlink', linkname: '/etc' }]]))),
    /is a symlink, not a file/,
  ],
  [
    'an archive without a program',
    async (site) => replace(site, 'containerd', gzipSync(await tarOf([['bin/containerd', 'x']]))),
    /lacks containerd-shim-runc-v2/,
  ],
  [
    'a truncated archive',
    (site) => replace(site, 'cni-plugins', (site.get(releaseOf('cni-plugins').url) as Buffer).subarray(0, 90)),
    /it is truncated/,
  ],
])('%s is named, and nothing is installed', async (_what, damage, message) => {
  const site = await releases();
  await damage(site);
  const host = hostOn(site);
  const before = contentsOf(host.disk);
  expect(await failureOf(install(host))).toMatch(message);
  expect(contentsOf(host.disk)).toEqual(before);
});

test('a full disk leaves nothing installed', async () => {
  const host = hostOn(await releases());
  const before = contentsOf(host.disk);
  const create = host.disk.create.bind(host.disk);
  host.disk.create = (path, ...rest) =>
    path.includes('kubectl') ? Promise.reject(systemError('ENOSPC', path)) : create(path, ...rest);
  await expect(install(host)).rejects.toMatchObject({ code: 'ENOSPC' });
  expect(contentsOf(host.disk)).toEqual(before);
});

test.each<[string, Parameters<typeof hostOn>[1], RegExp]>([
  ['without root', { machine: { uid: 1000 } }, /^refused not-root/],
  ['on another architecture', { machine: { architecture: 'riscv64' } }, /^refused install-unsupported: .*riscv64/],
  ['on a musl host', { files: { '/etc/os-release': 'ID=alpine\n' } }, /^refused install-unsupported: .*needs glibc/],
  ['over a file that is no program', { files: { ...GLIBC, [KUBELET]: 'notes' } }, /^refused program-kept/],
])('it is refused %s', async (_where, options, message) => {
  const host = hostOn(await releases(), options);
  const before = contentsOf(host.disk);
  expect(await failureOf(install(host))).toMatch(message);
  expect(contentsOf(host.disk)).toEqual(before);
});

test("a musl host is given its distribution's kubelet, and then the rest", async () => {
  const host = hostOn(await releases(), { files: { '/etc/os-release': 'ID=alpine\n' } });
  await expect(install(host)).rejects.toMatchObject({
    findings: [{ remedies: [{ argv: ['apk', 'add', 'kubelet'] }] }],
  });
  await host.files.write('/usr/bin/kubelet', 'own', 0o755);
  expect((await install(host)).names).toEqual(ALL.filter((name) => name !== 'kubelet'));
});

test("a mirror's checksums count only when asked for, and only for that mirror", async () => {
  const site = await releases(['v1.33.4', VERSION]);
  const host = hostOn(mirrored(site));
  expect(await failureOf(install(host, { mirror: MIRROR }))).toMatch(/Cannot download https:\/\/dl.k8s.io.*sha256/);
  expect((await install(host, { mirror: `${MIRROR}/`, checksums: 'mirror', version: 'v1.33.4' })).names).toEqual(ALL);
  expect(await failureOf(install(host, { mirror: 'http://other.test' }))).toMatch(
    /Cannot download https:\/\/dl.k8s.io/,
  );
  expect((await install(host, { occasion: 'upgrade' })).names).toEqual(['kubelet', 'kubectl']);
});

test.each([
  ['as sha256sum writes it', (text: string) => text],
  [
    'from Windows',
    (text: string) =>
      Buffer.from(
        `\uFEFF${text
          .replaceAll('  ', ' *')
          .replace(/^\w+/gm, (sum) => sum.toUpperCase())
          .replaceAll('\n', '\r\n')}`,
        'utf16le',
      ),
  ],
])('a list of checksums is read %s', async (_how, save) => {
  const site = await releases(['v1.33.4', VERSION]);
  const lines = [...site]
    .filter(([url]) => !url.includes('sha256'))
    .map(([url, file]) => `${sha256(file as Buffer)}  ${url.replace(/.*release\/|.*download\/[^/]*\//, '')}\n`);
  const host = hostOn(mirrored(site), { files: { ...GLIBC, '/root/sums': save(lines.join('')) } });
  expect((await install(host, { mirror: MIRROR, checksums: 'sums' })).names).toEqual(ALL);
});

test.each([
  ['an installation', undefined],
  ['an upgrade', 'v1.33.4'],
])('after a power cut at any point of %s, the next run finishes it and uninstall undoes it', async (_what, earlier) => {
  const site = await releases(['v1.33.4', VERSION]);
  const [start, whole] = [hostOn(site), hostOn(site)];
  const bare = contentsOf(start.disk);
  if (earlier) await install(start, { version: earlier });
  await install(whole);
  let cuts = 0;
  for (let isCut = true; isCut; cuts += 3) {
    const disk = new CrashDisk(start.disk.entries);
    let left = cuts;
    disk.beforeChange = () => {
      if (left-- <= 0) throw new Error('power cut');
    };
    isCut = (await failureOf(install(hostOn(site, { disk })))) !== 'no failure';
    const rebooted = new CrashDisk(disk.afterPowerCut(() => cuts % 2 === 0));
    const host = hostOn(site, { disk: rebooted });
    await install(host);
    expect(contentsOf(rebooted), `cut at ${cuts}`).toEqual(contentsOf(whole.disk));
    await uninstall(host);
    expect(contentsOf(rebooted), `cut at ${cuts}`).toEqual(bare);
  }
  expect(cuts).toBeGreaterThan(30);
});
