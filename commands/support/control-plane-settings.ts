import type { FlagValues } from '../../src/config/flags.ts';
import { loadInit } from '../../src/config/load-init.ts';
import type { Context } from '../../src/host/context.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { requestedSettings } from '../../src/node/set-up/init.ts';

/** The settings that `init` would use with these flags. */
export async function controlPlaneSettings(context: Context, flags: FlagValues): Promise<ControlPlaneSettings> {
  const loaded = await loadInit(context.host, flags);
  loaded.findings.forEach(context.report);
  return requestedSettings(loaded);
}
