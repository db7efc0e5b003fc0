import type { FlagValues } from '../../src/config/flags.ts';
import { loadInit } from '../../src/config/load-init.ts';
import type { Context } from '../../src/host/context.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';

/** This host as the control plane that `init` would make of it with these flags. */
export async function controlPlaneSettings(context: Context, flags: FlagValues): Promise<ControlPlaneSettings> {
  const { init, cluster, kubelet, proxy, findings } = await loadInit(context.host, flags);
  findings.forEach(context.report);
  const { nodeRegistration: node, localAPIEndpoint, timeouts } = init;
  return { cluster, kubelet, proxy, node, localAPIEndpoint, timeouts };
}
