import type { Host } from '../host/host.ts';
import { argumentsOf } from '../host/process-table.ts';
import { LOCK_FILE } from '../model/paths.ts';

/** Reads the lock file without taking the lock, which would block a run that starts at that moment. */
export async function runningPid(host: Host): Promise<number | undefined> {
  const pid = Number(await host.files.tryRead(LOCK_FILE));
  const words = pid && pid !== host.machine.pid ? await argumentsOf(host.files, pid) : [];
  return words.some((word) => word.includes('nodeboot')) ? pid : undefined;
}
