import { Args } from '@oclif/core';
import { runJoin, type JoinResult } from '../../phases/join/workflow.ts';
import type { FlagValues } from '../../src/config/flags.ts';
import { installedKubeletVersion } from '../../src/config/kubelet-version.ts';
import { loadJoin } from '../../src/config/load-join.ts';
import type { TerminalSession } from './terminal-session.ts';

export const endpointArgument = {
  endpoint: Args.string({ description: "The API server's HOST:PORT.", ignoreStdin: true }),
};

export type JoinFlags = FlagValues & { fix?: boolean; adopt?: boolean; 'init-system'?: string };

export async function joinWithFlags(
  session: TerminalSession,
  flags: JoinFlags,
  endpoint?: string,
  phase?: string,
): Promise<JoinResult> {
  // Preflight needs the answer, which takes as long as reading the flags does.
  installedKubeletVersion(session.host).catch(() => {});
  // A node that is adopted has credentials of its own.
  const discoveryOptional = phase !== undefined || flags.adopt === true;
  const input = await loadJoin(session.host, flags, endpoint, { discoveryOptional });
  input.findings.forEach(session.report);
  if (input.join.dryRun) await session.startPreview();
  return runJoin(session, input, { phase, fix: flags.fix, adopt: flags.adopt, initSystem: flags['init-system'] });
}
