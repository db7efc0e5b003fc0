import type { ClusterFile } from '../config/load-hosts.ts';
import type { Context } from '../host/context.ts';
import { cleanUp, type ClusterContext } from './context.ts';
import { programPath, type OwnProgram } from './program.ts';
import { RemoteHost } from './remote-host.ts';
import type { Shell } from './ssh.ts';

export interface OpenOptions {
  file: ClusterFile;
  shell: Shell;
  program: OwnProgram;
  ignored?: string[];
}

export async function withHosts<T>(
  { host, progress, report, waiting }: Context,
  { file, shell, program, ignored = [] }: OpenOptions,
  use: (context: ClusterContext) => Promise<T>,
): Promise<T> {
  const { environment, uid, hostname } = host.machine;
  // The locks on the control planes keep two runs of one user apart, so a rerun may take over its own Lease.
  const holder = `${environment['USER'] ?? environment['LOGNAME'] ?? uid}@${hostname}`;
  const connection = { shell, program: programPath(program), holder };
  const hosts = file.hosts.map((entry) => new RemoteHost(entry, connection));
  const given = { file, hosts, program, holder, ignored };
  const context: ClusterContext = { host, progress, report, waiting, ...given, excused: new Set(), cleanUps: [] };
  try {
    return await use(context);
  } finally {
    await cleanUp(context);
  }
}
