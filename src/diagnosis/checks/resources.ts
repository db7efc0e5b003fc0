import type { Host } from '../../host/host.ts';
import { mountHolding } from '../../host/mounts.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { KUBERNETES_DIR, POD_LOGS_DIR } from '../../model/paths.ts';
import { describeBytes } from '../../model/quantity.ts';
import { advice, inspect, type Remedy } from '../../model/remedy.ts';
import { nearestRealPath, spaceAt } from '../system/disks.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { kubeletSwitch } from './kubelet-settings.ts';
import { etcdDirectories } from './written-paths.ts';

const MIB = 1 << 20;
const MIN_CPUS = 2;
const MIN_MEMORY_MIB = 1700;
/** etcd sets aside two 64 MB log files as it starts. */
const ETCD_START_BYTES = 128 * MIB;

/** A line of /proc/meminfo, in bytes. */
export async function readMeminfo({ files }: Host, name: string): Promise<number | undefined> {
  const kibibytes = new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec((await files.tryRead('/proc/meminfo')) ?? '')?.[1];
  return kibibytes === undefined ? undefined : Number(kibibytes) * 1024;
}

export async function checkUser({ host }: CheckContext): Promise<Finding[]> {
  if (host.machine.uid === 0) return [];
  const details = { remedies: [advice('Run it as root.')] };
  return [errorFinding('not-root', 'Setting up a node requires root.', details)];
}

export async function checkSize({ host, localAPIEndpoint }: CheckContext): Promise<Finding[]> {
  if (!localAPIEndpoint) return [];
  const tooSmall = (check: string, cause: string): Finding =>
    errorFinding('host-too-small', cause, {
      remedies: [advice(`Use a larger host, or accept a slow control plane with --ignore-preflight-errors=${check}.`)],
      check,
    });
  const findings: Finding[] = [];
  if (host.machine.cpus < MIN_CPUS) {
    findings.push(
      tooSmall('NumCPU', `A control plane needs ${MIN_CPUS} CPUs, and this host has ${host.machine.cpus}.`),
    );
  }
  // In a container, /proc/meminfo shows the outer host.
  const limitFiles = ['/sys/fs/cgroup/memory.max', '/sys/fs/cgroup/memory/memory.limit_in_bytes'];
  const limits = await Promise.all(limitFiles.map(async (file) => Number(await host.files.tryRead(file)) || Infinity));
  const memory = Math.min((await readMeminfo(host, 'MemTotal')) ?? Infinity, ...limits);
  if (memory < MIN_MEMORY_MIB * MIB) {
    const cause = `A control plane needs ${MIN_MEMORY_MIB} MiB of memory, and this host has ${describeBytes(memory)}.`;
    findings.push(tooSmall('Mem', cause));
  }
  return findings;
}

export async function checkEtcdSpace(context: ClusterCheckContext): Promise<Finding[]> {
  const [dataDir] = context.resuming ? [] : etcdDirectories(context);
  const space = dataDir === undefined ? undefined : await spaceAt(context.host, dataDir);
  if (!space || space.freeBytes >= ETCD_START_BYTES) return [];
  const cause = `The disk of ${dataDir} has ${describeBytes(space.freeBytes)} free, too little for etcd to start.`;
  return [errorFinding('disk-space-low', cause, { remedies: [advice('Free up space on that disk.')] })];
}

/** The kubelet watches only its own disk and the images'. No container starts if one of these is full. */
export async function checkFullFileSystems({ host, mounts }: CheckContext): Promise<Finding[]> {
  const findings = ['/run/containerd', POD_LOGS_DIR, KUBERNETES_DIR].map(async (path) => {
    const space = await spaceAt(host, path);
    const hasInodes = space?.totalInodes === 0 || space?.freeInodes !== 0;
    if (!space || (hasInodes && space.freeBytes >= MIB)) return [];
    const point = mountHolding(await mounts(), await nearestRealPath(host, path))?.point ?? path;
    const cause = `The file system at ${point} is full: it has no ${hasInodes ? 'space' : 'inodes'} free.`;
    const remedies = [advice('Remove files that are not needed there.'), inspect('du', '-xhd2', point)];
    return errorFinding('disk-space-low', cause, { remedies });
  });
  return (await Promise.all(findings)).flat();
}

export async function activeSwap({ files }: Host): Promise<{ name: string; usedBytes: number; line: string }[]> {
  const lines = (await files.tryRead('/proc/swaps'))?.trim().split('\n').slice(1) ?? [];
  return lines.map((line) => {
    const fields = line.trim().split(/\s+/);
    return { name: fields[0] ?? '', usedBytes: Number(fields.at(-2)) * 1024, line: fields.join(' ') };
  });
}

export async function checkSwap(context: ClusterCheckContext): Promise<Finding[]> {
  const areas = await activeSwap(context.host);
  if (areas.length === 0 || (await kubeletSwitch(context, 'failSwapOn', 'fail-swap-on')) === false) return [];
  const setting =
    context.command === 'init'
      ? 'failSwapOn: false in the KubeletConfiguration'
      : 'fail-swap-on to "false" in nodeRegistration.kubeletExtraArgs';
  const remedies: Remedy[] = (await context.inContainer())
    ? [advice(`The swap belongs to this container's host. Turn it off there, or set ${setting}.`)]
    : [{ kind: 'disable-swap' }, advice(`To keep the swap, set ${setting}.`)];
  const cause = `Swap is on (${areas.map(({ name }) => name).join(', ')}), and with failSwapOn true the kubelet refuses to run.`;
  const evidence = [{ source: '/proc/swaps', lines: areas.map(({ line }) => line) }];
  return [errorFinding('swap-enabled', cause, { evidence, remedies })];
}
