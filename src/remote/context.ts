import type { ClusterFile } from '../config/load-hosts.ts';
import type { Context } from '../host/context.ts';
import type { OwnProgram } from './program.ts';
import type { RemoteHost } from './remote-host.ts';

/** The context of every `cluster` command. */
export interface ClusterContext extends Context {
  file: ClusterFile;
  /** In the file's order. */
  hosts: RemoteHost[];
  program: OwnProgram;
  /** Who is running the command, for other operators to read. */
  holder: string;
  /** From `--ignore-preflight-errors`. */
  ignored: string[];
  /** The nodes that need not be healthy. */
  excused: Set<RemoteHost>;
  /** Each runs once as the command ends, the last first. */
  cleanUps: (() => Promise<unknown>)[];
}

export function ignoreFlag({ ignored }: ClusterContext, ...more: string[]): string[] {
  const names = ignored.includes('all') ? ['all'] : [...ignored, ...more];
  return names.length > 0 ? [`--ignore-preflight-errors=${names.join()}`] : [];
}

export async function cleanUp({ cleanUps }: ClusterContext): Promise<void> {
  // All of it also ends with its connection, or expires.
  for (const one of cleanUps.splice(0).toReversed()) await one().catch(() => {});
}
