import type { Host } from '../../host/host.ts';
import type { Mount } from '../../host/mounts.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { releaseOf } from '../../model/releases.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import type { ClusterInspection, Inspection } from './check.ts';
import { kubeletSwitch } from './kubelet-settings.ts';

const check = 'SystemVerification';
const ROOT = '/sys/fs/cgroup';
const NEEDED = {
  1: ['cpu', 'cpuacct', 'cpuset', 'devices', 'freezer', 'memory', 'pids'],
  2: ['cpu', 'cpuset', 'memory', 'pids'],
};

/** A hybrid layout counts as v1, as it does for the kubelet. */
async function readCgroups(
  { files }: Host,
  mounts: Mount[],
): Promise<{ version: 1 | 2; controllers: string[] } | undefined> {
  const unified = await files.read(`${ROOT}/cgroup.controllers`);
  if (unified !== undefined) return { version: 2, controllers: unified.trim().split(' ') };
  const controllers = mounts.filter(({ type }) => type === 'cgroup').flatMap(({ superOptions }) => superOptions);
  return controllers.some((name) => NEEDED[1].includes(name)) ? { version: 1, controllers } : undefined;
}

export async function checkCgroups(inspection: Inspection): Promise<Finding[]> {
  const mounts = await inspection.mounts();
  const cgroups = await readCgroups(inspection.host, mounts);
  if (!cgroups) {
    if (mounts.length === 0) return [];
    // No error, since the kubelet's service tries to mount them.
    const cause = `No cgroup controller is mounted at ${ROOT}.`;
    return [warningFinding('cgroups-not-mounted', cause, { remedies: [{ kind: 'mount-cgroups' }], check })];
  }
  if (mounts.findLast(({ point }) => point === ROOT || point === `${ROOT}/memory`)?.options.includes('ro')) {
    const remedies = [advice('Mount it writable. A container needs to be privileged for that.')];
    return [errorFinding('cgroups-read-only', `The cgroups at ${ROOT} are read-only.`, { remedies, check })];
  }
  const missing = NEEDED[cgroups.version].filter((name) => !cgroups.controllers.includes(name));
  if (missing.length === 0) return [];
  const cause = `The kubelet needs cgroup controllers that this host (cgroup v${cgroups.version}) lacks: ${missing.join(', ')}.`;
  return [errorFinding('cgroup-controller-missing', cause, { remedies: [await enabling(inspection, missing)], check })];
}

async function enabling({ host, inContainer }: Inspection, missing: string[]): Promise<Remedy> {
  if (await inContainer()) return advice('Have the outer host delegate them to this container.');
  const options = missing.map((name) => `cgroup_enable=${name}`).join(' ');
  // A Raspberry Pi boots with the memory controller off. Newer systems leave a dead file at the older path.
  for (const file of ['/boot/firmware/cmdline.txt', '/boot/cmdline.txt']) {
    if (await host.files.exists(file)) return advice(`Add ${options} to the one line of ${file}, and reboot.`);
  }
  return advice(`Mount them; or, if the kernel has them off, add ${options} to its command line and reboot.`);
}

export async function checkCgroupVersion(inspection: ClusterInspection): Promise<Finding[]> {
  if ((await readCgroups(inspection.host, await inspection.mounts()))?.version !== 1) return [];
  const kubelet = await inspection.kubeletVersion();
  const byDefault = kubelet !== undefined && releaseOf(`${kubelet.major}.${kubelet.minor}.0`).failCgroupV1;
  if (!((await kubeletSwitch(inspection, 'failCgroupV1', 'fail-cgroupv1')) ?? byDefault)) return [];
  const cause = `This host has cgroup v1, on which the kubelet refuses to run while failCgroupV1 is true${byDefault ? ', its default from 1.35' : ''}.`;
  const remedies = [advice('Boot with cgroup v2, or set failCgroupV1: false in the KubeletConfiguration.')];
  return [errorFinding('cgroup-v1-refused', cause, { remedies, check })];
}
