import { Args } from '@oclif/core';
import { runJoin, type JoinResult } from '../../phases/join/workflow.ts';
import type { FlagValues } from '../../src/config/flags.ts';
import { installedKubeletVersion } from '../../src/config/kubelet-version.ts';
import { loadJoin } from '../../src/config/load-join.ts';
import { installOf, type InstallFlags } from './install-flags.ts';
import type { TerminalSession } from './terminal-session.ts';

export const endpointArgument = {
  endpoint: Args.string({ description: "The API server's HOST:PORT.", ignoreStdin: true }),
};

export type JoinFlags = FlagValues & InstallFlags & { fix?: boolean; adopt?: boolean; 'init-system'?: string };

export async function joinWithFlags(
  session: TerminalSession,
  flags: JoinFlags,
  endpoint?: string,
  phase?: string,
): Promise<JoinResult> {
  // Started early, so that the cached result is ready for preflight.
  installedKubeletVersion(session.host).catch(() => {});
  // An adopted node already has credentials.
  const discoveryOptional = phase !== undefined || flags.adopt === true;
  const input = await loadJoin(session.host, flags, endpoint, { discoveryOptional });
  input.findings.forEach(session.report);
  if (input.join.dryRun) await session.startPreview();
  const install = await installOf(session, flags, phase);
  return runJoin(session, input, {
    phase,
    install,
    fix: flags.fix,
    adopt: flags.adopt,
    serial: session.choices.serial,
    initSystem: flags['init-system'],
  });
}
