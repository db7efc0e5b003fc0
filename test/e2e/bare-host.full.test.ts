import { describe, expect } from 'vitest';
import { bareHost, createBundle } from '../lab/bundles.ts';
import { configPath, expectNodeReady, fetchAcrossNodes } from '../lab/cluster.ts';
import { initNames, workloadImage } from '../lab/disks.ts';
import { etcdImages, newerEtcd } from '../lab/etcd-images.ts';
import { eventually } from '../lab/eventually.ts';
import { sharedLab, test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { expectReadyWithDns, programsAndServices } from './support/bare-host.ts';
import { killAt, outcomeOf } from './support/lifecycle.ts';

const BRIDGE = ['--pod-network', 'bridge'];

const shared = sharedLab(async (lab) => {
  // With etcd under the tag that Kubernetes asks for, no configuration file is needed.
  const site = await lab.site({ archives: [`${await etcdImages()}/etcd-${newerEtcd.tag}.tar`] });
  return {
    lab,
    site,
    bundle: await createBundle(lab, 'kubernetes.tar', [`--image=registry.k8s.io/etcd:${newerEtcd.tag}`]),
  };
});

async function expectServiceWorks(cp: Host): Promise<void> {
  expect((await fetchAcrossNodes(cp, { from: cp.name, to: cp.name })).page).toBe(`Hello from ${cp.name}`);
}

async function expectSurvivesPowerCut(cp: Host): Promise<void> {
  await cp.powerCut();
  await expectNodeReady(cp, cp.name);
  await expectServiceWorks(cp);
}

async function expectUninstalls(cp: Host, before: string): Promise<void> {
  await outcomeOf(cp, ['reset', '--force']);
  await outcomeOf(cp, ['uninstall', '--yes']);
  expect(await programsAndServices(cp)).toBe(before);
}

describe('a bundle alone gives a node that works, also after a power cut, and uninstall undoes it', () => {
  test.for(initNames)('%s', async (init, { onTestFinished }) => {
    const { lab, bundle } = shared();
    const cp = await bareHost(lab, init, { init });
    onTestFinished(() => cp.destroy());
    const before = await programsAndServices(cp);
    const { findings } = await outcomeOf(cp, ['init', '--bundle', bundle, ...BRIDGE]);
    await expectReadyWithDns(cp);
    await expectServiceWorks(cp);

    const atBoot = findings
      .filter(({ id }) => id === 'service-not-at-boot')
      .flatMap(({ remedies }) => remedies[0].commands);
    expect(atBoot).toHaveLength(init === 'none' ? 2 : 0);
    await cp.write('/etc/entrypoint', atBoot.join('\n'));
    await expectSurvivesPowerCut(cp);
    await eventually(() => outcomeOf(cp, ['doctor']));
    await expectUninstalls(cp, before);
  });
});

test('--install does the same from a mirror, and resumes a download that was killed', async ({ onTestFinished }) => {
  const { lab, site } = shared();
  const cp = await bareHost(lab, 'mirrored');
  onTestFinished(() => cp.destroy());
  const before = await programsAndServices(cp);
  const earlier = (await site.requests()).length;
  const init = ['init', '--config', configPath, '--install', '--mirror', site.mirror, ...BRIDGE];
  const { findings } = await outcomeOf(cp, init, 1);
  expect(JSON.stringify(findings[0].remedies)).toContain('--checksums mirror');
  await site.admit(cp);

  await lab.gateway.must(['touch', `${site.pathOf('kubelet')}.stall`]);
  await killAt(cp, init, /downloading kubelet: 3\d MiB/);
  expect(await programsAndServices(cp)).toBe(before);
  await outcomeOf(cp, init);
  const ofMirror = (await site.requests()).slice(earlier).filter((line) => line.includes(':8080/'));
  expect(ofMirror.filter((line) => line.includes('/kubelet')).map((line) => /bytes=\d{8}-/.test(line))).toEqual([
    false,
    true,
  ]);
  expect(ofMirror).toHaveLength(6);

  await expectReadyWithDns(cp);
  await expectServiceWorks(cp);
  await expectSurvivesPowerCut(cp);
  await expectUninstalls(cp, before);
});

test('a full disk and a kill leave nothing half installed, and the same command finishes', async ({
  onTestFinished,
}) => {
  const { lab, site, bundle } = shared();
  const host = await bareHost(lab, 'small', { init: 'openrc' });
  onTestFinished(() => host.destroy());
  await site.admit(host);
  expect(JSON.stringify((await outcomeOf(host, ['init', 'phase', 'preflight'], 2)).findings)).toContain(
    '"nodeboot install"',
  );
  await host.must('mkdir -p /opt/cni; mount -t tmpfs -o size=10m small /opt/cni');
  const before = await programsAndServices(host);
  expect((await outcomeOf(host, ['install', '--bundle', bundle], 2)).ids).toEqual(['disk-space-low']);
  expect((await outcomeOf(host, ['install'], 1)).findings[0].cause).toMatch(/^\/opt\/cni\/bin\/.*its disk is full/);
  expect(await programsAndServices(host)).toBe(before);

  await host.must('umount /opt/cni');
  const install = ['install', '--bundle', bundle];
  for (const line of [/write .*kubelet/, /move .*runc/, /run rc-service/, /images import/])
    await killAt(host, install, line);
  await outcomeOf(host, install);
  expect(await outcomeOf(host, install)).toMatchObject({ changed: false });
  expect(await host.must('ctr -n k8s.io images check --quiet | grep -vc ^sha256')).toBe('9');
});

test("Docker's containerd, with CRI disabled, takes the images, and an edited configuration outlasts uninstall", async ({
  onTestFinished,
}) => {
  const { lab, bundle } = shared();
  const files = { '/etc/containerd/config.toml': 'disabled_plugins = ["cri"]\n' };
  const docker = await lab.host('docker', {
    images: false,
    files,
    binds: { '/bundles': `${lab.gateway.rootfs}/bundles` },
  });
  onTestFinished(() => docker.destroy());
  expect(await outcomeOf(docker, ['install', '--bundle', bundle])).toMatchObject({ changed: true });
  expect(await outcomeOf(docker, ['install', '--bundle', bundle])).toMatchObject({ changed: false });

  const edited = await bareHost(lab, 'edited', { init: 'sysv' });
  onTestFinished(() => edited.destroy());
  await outcomeOf(edited, ['install', '--mirror', shared().site.mirror, '--checksums', 'mirror']);
  await edited.must('echo "# mine" >>/etc/containerd/config.toml');
  expect((await outcomeOf(edited, ['uninstall', '--yes'])).leftovers.join()).toContain('/etc/containerd/config.toml');
  expect(await edited.read('/etc/containerd/config.toml')).toContain('# mine');
});

test('a host keeps its own containerd 1.7, and makes a bundle that another can install', async ({ onTestFinished }) => {
  const { lab, bundle } = shared();
  const binds = { '/bundles': `${lab.gateway.rootfs}/bundles` };
  const own = await lab.host('own', { images: false, binds });
  onTestFinished(() => own.destroy());
  await own.must('systemctl disable --now containerd; rm /usr/bin/kubectl');
  const before = await programsAndServices(own);
  expect(Object.keys((await outcomeOf(own, ['install', '--bundle', bundle])).programs)).toEqual(['kubectl']);
  expect(await own.must('ctr -n k8s.io images list | grep -v ^sha256 | grep -c pinned=pinned')).toBe('9');

  await outcomeOf(own, ['bundle', 'create', 'own.tar', '--from-node', '--image', workloadImage]);
  await outcomeOf(own, ['uninstall', '--yes']);
  expect(await programsAndServices(own)).toBe(before);
  await own.must('systemctl start containerd');
  expect(await own.must('ctr -n k8s.io images list | grep kube-')).not.toContain('pinned=pinned');

  const cp = await bareHost(lab, 'copy', { binds: { '/root/own.tar': `${own.rootfs}/root/own.tar` } });
  onTestFinished(() => cp.destroy());
  await outcomeOf(cp, ['init', '--bundle', 'own.tar', ...BRIDGE]);
  expect(await cp.must('containerd --version')).toContain(' 1.7.');
  await expectServiceWorks(cp);
});
