import { runtimeName } from '../../cri/process.ts';
import type { Host } from '../../host/host.ts';
import { MOUNTINFO, type Mount } from '../../host/mounts.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import { releaseOf } from '../../model/releases.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';
import { kubeletSwitch } from './kubelet-settings.ts';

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

export async function checkCgroups(context: CheckContext): Promise<Finding[]> {
  const mounts = await context.mounts();
  const cgroups = await readCgroups(context.host, mounts);
  if (!cgroups) {
    if (mounts.length === 0) return [];
    const occupant = mounts.findLast(({ point }) => isWithin(point, ROOT));
    if (occupant) return [occupied(context, occupant)];
    // Only a warning, because the kubelet's service mounts them where nothing is mounted.
    const cause = `No cgroup controller is mounted at ${ROOT}.`;
    return [warningFinding('cgroups-not-mounted', cause, { remedies: [{ kind: 'mount-cgroups' }] })];
  }
  if (mounts.findLast(({ point }) => point === ROOT || point === `${ROOT}/memory`)?.options.includes('ro')) {
    const remedies = [advice('Mount it read-write. A container must be privileged for that.')];
    return [errorFinding('cgroups-read-only', `The cgroups at ${ROOT} are read-only.`, { remedies })];
  }
  const missing = NEEDED[cgroups.version].filter((name) => !cgroups.controllers.includes(name));
  if (missing.length === 0) return [];
  const cause = `The kubelet needs cgroup controllers that this host (cgroup v${cgroups.version}) lacks: ${missing.join(', ')}.`;
  return [errorFinding('cgroup-controller-missing', cause, { remedies: [await howToEnable(context, missing)] })];
}

/** elogind, for one, mounts a hierarchy of its own that has no controller. */
function occupied({ cri }: CheckContext, { point, type, superOptions }: Mount): Finding {
  const cause = `No cgroup controller is mounted at ${ROOT}, and the kubelet's service will not mount over ${point}.`;
  return errorFinding('cgroups-not-mounted', cause, {
    evidence: [{ source: MOUNTINFO, lines: [`${point} ${type} ${superOptions.join(',')}`] }],
    // The runtime reads the cgroup version only once.
    remedies: [
      { kind: 'mount-cgroups', over: true },
      { kind: 'restart-service', service: runtimeName(cri.socket) },
    ],
  });
}

async function howToEnable({ host, inContainer }: CheckContext, missing: string[]): Promise<Remedy> {
  if (await inContainer()) return advice('Delegate them to this container from its host.');
  const options = missing.map((name) => `cgroup_enable=${name}`).join(' ');
  // A Raspberry Pi boots with the memory controller off. Newer systems leave an unused file at the older path.
  for (const file of ['/boot/firmware/cmdline.txt', '/boot/cmdline.txt']) {
    if (await host.files.exists(file)) return advice(`Add ${options} to the existing line in ${file}, and reboot.`);
  }
  return advice(`Mount them. If they are disabled in the kernel, add ${options} to its command line and reboot.`);
}

export async function checkCgroupVersion(context: ClusterCheckContext): Promise<Finding[]> {
  if ((await readCgroups(context.host, await context.mounts()))?.version !== 1) return [];
  const kubelet = await context.kubeletVersion();
  const byDefault = kubelet !== undefined && releaseOf(`${kubelet.major}.${kubelet.minor}.0`).failCgroupV1;
  if (!((await kubeletSwitch(context, 'failCgroupV1', 'fail-cgroupv1')) ?? byDefault)) return [];
  const cause = `This host has cgroup v1, on which the kubelet refuses to run while failCgroupV1 is true${byDefault ? ', its default from 1.35' : ''}.`;
  const remedies = [advice('Boot with cgroup v2, or set failCgroupV1: false in the KubeletConfiguration.')];
  return [errorFinding('cgroup-v1-refused', cause, { remedies })];
}
