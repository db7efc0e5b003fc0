// What the file systems say about the paths in an error.
import { dirname } from 'node:path';
import type { DiskSpace } from '../../host/disk.ts';
import type { Host } from '../../host/host.ts';
import { mountHolding, readMounts, type Mount } from '../../host/mounts.ts';
import { CONTAINERD_ROOT, DEFAULT_ETCD_DATA_DIR, KUBELET_DIR, POD_LOGS_DIR } from '../../model/paths.ts';
import { describeBytes } from '../../model/quantity.ts';
import { advice, command, inspect } from '../../model/remedy.ts';
import type { RootCause } from './root-cause.ts';

const WRITTEN = [CONTAINERD_ROOT, '/var/lib/containers', '/run/containerd', KUBELET_DIR, POD_LOGS_DIR, '/tmp'];
/** etcd needs the most at once: a log file of 64 MB. */
const LITTLE_BYTES = 64 << 20;
const FEW_INODES = 100;
/** containerd's own words. */
const LOST_LAYER = /failed to .*(content digest sha256:\w+: not found|parent snapshot sha256:\w+ does not exist)/;

/** The path itself, or the nearest directory above it that exists, with links resolved. */
export async function nearestRealPath(host: Host, path: string): Promise<string> {
  const real = await host.files.realPath(path).catch(() => undefined);
  return real ?? (path === dirname(path) ? path : nearestRealPath(host, dirname(path)));
}

/** Undefined for a file system that reports no size. */
export async function spaceAt(host: Host, path: string): Promise<DiskSpace | undefined> {
  const space = await host.files.space(await nearestRealPath(host, path)).catch(() => undefined);
  return space && space.totalBytes > 0 ? space : undefined;
}

/** The last is first, since Go puts the root cause at the end. */
function pathsIn(errorText: string): string[] {
  const paths = errorText.match(/(?<=^|[\s"'=])\/(?!proc\/|sys\/)[\w.-]+(\/[\w.~@+-]+)+/g) ?? [];
  return [...new Set(paths.toReversed())].slice(0, 8);
}

async function mountsOf(host: Host, paths: string[]): Promise<Mount[]> {
  const mounts = await readMounts(host.files);
  const real = await Promise.all(paths.map((path) => nearestRealPath(host, path)));
  return [...new Set(real.flatMap((path) => mountHolding(mounts, path) ?? []))];
}

export async function fullDisk(host: Host, errorText: string): Promise<RootCause | undefined> {
  for (const { point, type } of await mountsOf(host, [...pathsIn(errorText), ...WRITTEN, DEFAULT_ETCD_DATA_DIR])) {
    const space = await spaceAt(host, point);
    if (!space) continue;
    const hasInodes = space.totalInodes === 0 || space.freeInodes > FEW_INODES;
    const isSmall = errorText.includes(point) && space.freeBytes < LITTLE_BYTES;
    if (hasInodes && !isSmall && space.freeBytes > space.totalBytes / 100) continue;
    const lack = hasInodes
      ? `${describeBytes(space.freeBytes)} of ${describeBytes(space.totalBytes)}`
      : `${space.freeInodes} of ${space.totalInodes} inodes`;
    return {
      cause: `The file system at ${point} is full: it has ${lack} free.`,
      evidence: [{ source: point, lines: [`${type}, ${lack} free`] }],
      remedies: [
        advice(
          hasInodes ? 'Free up disk space there, or enlarge it.' : 'Remove small files that are not needed there.',
        ),
        inspect('du', '-xhd2', ...(hasInodes ? [] : ['--inodes']), point),
      ],
    };
  }
  return undefined;
}

/** A mount that is read-only, or from which no program may run. */
export async function refusingPath(host: Host, errorText: string): Promise<RootCause | undefined> {
  const isWrite = /read-only file system/i.test(errorText);
  if (!isWrite && !/\bexec\b|shared librar|map segment/.test(errorText)) return undefined;
  const [option, undo] = isWrite ? ['ro', 'rw'] : ['noexec', 'exec'];
  const usual = isWrite ? WRITTEN : [CONTAINERD_ROOT];
  const mount = (await mountsOf(host, [...pathsIn(errorText), ...usual])).find(({ options, superOptions }) =>
    [...options, ...superOptions].includes(option),
  );
  if (!mount) return undefined;
  const afterError = isWrite ? " If it was writable before, check the kernel's log for disk errors first." : '';
  return {
    cause: `${mount.point} is mounted ${isWrite ? 'read-only' : 'noexec'}.`,
    evidence: [{ source: mount.point, lines: [`${mount.type} (${mount.options.join()})`] }],
    remedies: [
      command(`Mount it with ${undo}, in /etc/fstab too.${afterError}`, 'mount', '-o', `remount,${undo}`, mount.point),
    ],
  };
}

export async function lostImageFiles({ files }: Host, errorText: string): Promise<RootCause | undefined> {
  const path = pathsIn(errorText).find((one) => one.includes('/io.containerd.'));
  const isLost = path
    ? !path.includes('/io.containerd.runtime.') && !(await files.exists(path))
    : LOST_LAYER.test(errorText);
  if (!isLost) return undefined;
  const root = path?.replace(/\/io\.containerd\..*/, '') ?? CONTAINERD_ROOT;
  const fix = `Drain the node, stop the kubelet and containerd, move ${root} away, and reboot. The images are then pulled again.`;
  return {
    cause: `containerd's database lists image layers whose files are missing from ${root}, as after a clean-up by hand.`,
    evidence: path ? [{ source: path, lines: ['does not exist'] }] : [],
    remedies: [advice(fix)],
  };
}
