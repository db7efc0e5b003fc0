import { join } from 'node:path';
import { Files } from '../host/files.ts';
import { listProcesses } from '../host/process-table.ts';

/** The cgroup directories of the running pods with these UIDs: on v2, or on v1 in the hierarchy of `pids`. */
export async function podCgroups(files: Files, uids: string[]): Promise<string[]> {
  const tables = (await listProcesses(files)).map(({ pid }) => files.tryRead(`/proc/${pid}/cgroup`));
  const entries = (await Promise.all(tables)).join('\n').matchAll(/^\d+:(|pids):(.*pod([0-9a-f]{32})[^/\n]*)\//gm);
  const directories = [...entries].flatMap(([, controller = '', path = '', uid = '']) =>
    uids.includes(uid) ? join('/sys/fs/cgroup', controller, path) : [],
  );
  return [...new Set(directories)];
}
