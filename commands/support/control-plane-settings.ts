import type { FlagValues } from '../../src/config/flags.ts';
import { loadInit } from '../../src/config/load-init.ts';
import type { Workplace } from '../../src/host/wait.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';

/** This host as the control plane that `init` would make of it with these flags. */
export async function controlPlaneSettings(workplace: Workplace, flags: FlagValues): Promise<ControlPlaneSettings> {
  const { init, cluster, kubelet, proxy, findings } = await loadInit(workplace.host, flags);
  findings.forEach(workplace.report);
  const { nodeRegistration: node, localAPIEndpoint, timeouts } = init;
  return { cluster, kubelet, proxy, node, localAPIEndpoint, timeouts };
}
