import { hash } from 'node:crypto';
import { isSea } from 'node:sea';
import { Flags } from '@oclif/core';
import { loadHosts } from '../../src/config/load-hosts.ts';
import { once } from '../../src/model/once.ts';
import type { ClusterContext } from '../../src/remote/context.ts';
import { withHosts } from '../../src/remote/open.ts';
import type { OwnProgram } from '../../src/remote/program.ts';
import { withSsh } from '../../src/remote/ssh.ts';
import type { Session } from '../../src/state/session.ts';
import { BUNDLE, PROGRAM_FILES, readProgramFile } from './bundle.ts';
import { BaseCommand } from './command.ts';
import { dryRunFlag, yesFlag } from './flags.ts';

export const hostsFlag = {
  config: Flags.string({
    helpValue: 'FILE',
    required: true,
    allowStdin: false,
    summary: "The cluster's file, with a Hosts document, or - for standard input.",
  }),
};

export const clusterChangeFlags = { ...hostsFlag, ...yesFlag, ...dryRunFlag };

function ownProgram(): OwnProgram {
  return {
    id: hash('sha256', readProgramFile(BUNDLE)).slice(0, 12),
    executable: process.platform === 'linux' ? { path: process.execPath, isNodeboot: isSea() } : undefined,
    files: once(() => new Map(PROGRAM_FILES.map((name) => [name, readProgramFile(name)]))),
  };
}

/** A command that works on the hosts of a file, over SSH. */
export abstract class ClusterCommand extends BaseCommand {
  protected override readonly previewsThisHost = false;

  protected async withHosts<T>(
    session: Session,
    flags: { config: string; 'ignore-preflight-errors'?: string[] },
    use: (context: ClusterContext) => Promise<T>,
  ): Promise<T> {
    const file = await loadHosts(session.host, flags.config);
    file.findings.forEach(session.report);
    const ignored = flags['ignore-preflight-errors']?.flatMap((names) => names.split(',')).filter(Boolean);
    return withSsh(session.host, (shell) => withHosts(session, { file, shell, program: ownProgram(), ignored }, use));
  }
}
