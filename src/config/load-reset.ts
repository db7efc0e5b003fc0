import type { Host } from '../host/host.ts';
import type { Loaded, Timeouts } from '../model/config.ts';
import { completeTimeouts } from './defaults.ts';
import { overrideReset } from './flag-fields.ts';
import { withFlags, type FlagValues } from './flags.ts';
import { openConfiguration } from './open.ts';
import type { ResetDocument } from './schema/node.ts';

export interface ResetConfiguration extends Required<Omit<ResetDocument, 'certificatesDir' | 'criSocket'>> {
  certificatesDir?: string;
  /** Absent if the user gave none. It is then read from the node's files. */
  criSocket?: string;
  timeouts: Timeouts;
}

export async function loadReset(host: Host, flags: FlagValues): Promise<Loaded & { reset: ResetConfiguration }> {
  const documents = await openConfiguration(host, flags['config'], ['ResetConfiguration']);
  const document = withFlags(host, documents.open('ResetConfiguration'), flags, overrideReset);
  const given = document.contents();
  return {
    ...document.loaded(),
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
