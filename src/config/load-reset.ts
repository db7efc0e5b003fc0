import type { Host } from '../host/host.ts';
import type { Loaded, ResetConfiguration } from '../model/config.ts';
import { conform } from './conform.ts';
import { completeTimeouts } from './defaults.ts';
import { overrideReset } from './flag-fields.ts';
import type { FlagValues } from './flags.ts';
import { openConfiguration } from './open.ts';

export async function loadReset(host: Host, flags: FlagValues): Promise<Loaded & { reset: ResetConfiguration }> {
  const { documents, report } = await openConfiguration(host, flags['config'], ['ResetConfiguration']);
  const document = documents.open('ResetConfiguration');
  overrideReset(host, document, flags);
  conform(document);
  const given = document.contents();
  return {
    findings: report.conclude(),
    origins: document.origins(),
    reset: {
      cleanupTmpDir: false,
      dryRun: false,
      force: false,
      ignorePreflightErrors: [],
      skipPhases: [],
      unmountFlags: [],
      ...given,
      timeouts: completeTimeouts(given.timeouts),
    },
  };
}
