// What a host's disk is made of: a base system, a layer for its init, and a Kubernetes release.
import { link, mkdir, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { cacheRoot, cached, withLock } from './cache.ts';
import { hasCgroupV2, installMissing, labFile, labText } from './machine.ts';
import { defaultKubernetes, kubernetesPrograms } from './programs.ts';

const systemdOnCgroupV1 = ['SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1', 'systemd.unified_cgroup_hierarchy=0'];

/** `booted` is a script that succeeds once the init takes commands. */
export const inits = {
  systemd: {
    packages: 'systemd systemd-sysv dbus',
    pid1: ['/sbin/init', ...(hasCgroupV2 ? [] : systemdOnCgroupV1)],
    booted: 'systemctl is-system-running | grep -qE "running|degraded"',
  },
  openrc: { packages: 'openrc sysvinit-core', pid1: ['/sbin/init'], booted: 'grep -q default /run/openrc/softlevel' },
  runit: { packages: 'runit runit-init', pid1: ['/usr/sbin/runit'], booted: 'pidof runsvdir' },
  s6: {
    packages: 's6 execline',
    pid1: ['/usr/bin/s6-svscan', '/run/service'],
    booted: 'test -e /run/service/.s6-svscan',
  },
  sysv: { packages: 'sysvinit-core sysv-rc', pid1: ['/sbin/init'], booted: 'runlevel | grep -q 2' },
  none: {
    packages: '',
    pid1: ['/usr/bin/catatonit', '--', '/usr/bin/containerd'],
    booted: 'grep -q catatonit /proc/1/comm',
  },
};
export type Init = keyof typeof inits;
export const initNames = Object.keys(inits) as Init[];

/** The version of Debian's etcd. */
export const etcdTag = '3.5.16-0';
export const workloadImage = 'lab.invalid/busybox:1';

export interface Release {
  version: string;
  programs: string;
  /** A folder of image archives: pause.tar, kube-apiserver.tar and so on. */
  images: string;
  pauseImage: string;
  /** containerd's root folder with those images imported. */
  containerdRoot: string;
}

export const isolated = ['--mount', '--pid', '--fork', '--kill-child'];

export async function baseSystem(): Promise<string> {
  await withLock(join(cacheRoot, 'apt.lock'), () =>
    installMissing({
      mmdebstrap: 'mmdebstrap debian-archive-keyring',
      runc: 'runc',
      jq: 'jq',
      ip: 'iproute2',
      curl: 'curl',
    }),
  );
  const recipe = 'recipes/base.sh';
  return cached(
    'base',
    [labText(recipe)],
    (out) => execa`unshare ${isolated} --mount-proc bash ${labFile(recipe)} ${out}`,
  );
}

/** The overlay layer that Debian packages and a script add to the base system. */
export async function layer(name: string, packages: string, script = ''): Promise<string> {
  const recipe = 'recipes/layer.sh';
  const inputs = [await baseSystem(), packages, script];
  return cached(
    name,
    [labText(recipe), ...inputs],
    (out) => execa`unshare ${isolated} bash ${labFile(recipe)} ${out} ${inputs}`,
  );
}

export function initLayer(init: Init): Promise<string> {
  return layer(`init-${init}`, inits[init].packages, `init=${init}\n${labText('recipes/prepare-init.sh')}`);
}

export async function containerd2Layer(): Promise<string> {
  const [recipe, base] = ['recipes/containerd-2.sh', await baseSystem()];
  return cached('containerd-2', [labText(recipe), base], (out) => execa`bash ${labFile(recipe)} ${out} ${base}`);
}

export async function release(version = defaultKubernetes): Promise<Release> {
  const [base, programs] = await Promise.all([baseSystem(), kubernetesPrograms(version)]);
  const build = (name: string, recipe: string, inputs: string[]): Promise<string> =>
    cached(
      `${name}-${version}`,
      [labText(recipe), ...inputs],
      (out) => execa`unshare ${isolated} --net bash ${labFile(recipe)} ${out} ${inputs}`,
    );

  const images = await build('images', 'recipes/images.sh', [base, programs, version, etcdTag]);
  const containerdRoot = await build('containerd', 'recipes/import-images.sh', [base, images]);
  const pauseImage = (await readFile(join(images, 'pause.ref'), 'utf8')).trim();
  return { version, programs, images, pauseImage, containerdRoot };
}

/** A release's archives with compressed layers, for a registry. */
export async function compressedImages(): Promise<string> {
  const [recipe, { images }] = ['recipes/compressed-images.sh', await release()];
  return cached(
    'compressed-images',
    [labText(recipe), images],
    (out) => execa`bash ${labFile(recipe)} ${out} ${images}`,
  );
}

/** containerd's root folder with the archives of several folders imported, which saves each host that work. */
export async function containerdRootWith(folders: string[]): Promise<string> {
  const [recipe, base] = ['recipes/import-images.sh', await baseSystem()];
  return cached('containerd', [labText(recipe), base, ...folders], async (out) => {
    const archives = join(`${out}.scratch`, 'archives');
    await mkdir(archives, { recursive: true });
    for (const [index, folder] of folders.entries()) {
      for (const name of await readdir(folder)) await link(join(folder, name), join(archives, `${index}-${name}`));
    }
    await execa`unshare ${isolated} --net bash ${labFile(recipe)} ${out} ${base} ${archives}`;
  });
}

/** Layers and blobs never change, so hard links do for them; only containerd's databases are copied. */
export async function cloneContainerdRoot(from: string, to: string): Promise<void> {
  await execa`cp --archive --link --no-target-directory ${from} ${to}`;
  await execa({ cwd: from })`find . -maxdepth 2 -name *.db -exec cp --remove-destination --parents {} ${to} ;`;
}
