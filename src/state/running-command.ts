import { basename } from 'node:path';
import type { Host } from '../host/host.ts';
import { argumentsOf, environmentOf } from '../host/process-table.ts';
import { isMaintain, LEASE_HOLDER_VARIABLE } from '../model/lease-holder.ts';
import { LOCK_FILE } from '../model/paths.ts';

/** Reads the lock file without taking the lock, which would block a run that starts at that moment. */
export async function runningPid(host: Host, lockFile = LOCK_FILE): Promise<number | undefined> {
  const pid = Number(await host.files.tryRead(lockFile));
  const words = pid && pid !== host.machine.pid ? await argumentsOf(host.files, pid) : [];
  if (!words.some((word) => word.includes('nodeboot'))) return undefined;
  // One of nodeboot's services may have got the number since.
  const descriptors = await host.files.list(`/proc/${pid}/fd`).catch(() => []);
  const open = await Promise.all(
    descriptors.map((name) => host.files.readLink(`/proc/${pid}/fd/${name}`).catch(() => '')),
  );
  return open.length === 0 || open.some((path) => path?.endsWith(basename(lockFile))) ? pid : undefined;
}

export async function isRunByMaintain({ files }: Host, pid: number | undefined): Promise<boolean> {
  return pid !== undefined && isMaintain((await environmentOf(files, pid))?.[LEASE_HOLDER_VARIABLE]);
}
