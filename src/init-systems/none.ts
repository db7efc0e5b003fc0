import { servicePaths } from '../../templates/services/paths.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { command } from '../model/remedy.ts';
import type { InitAdapter } from './contract.ts';
import { respawnerCommand } from './shared/respawner.ts';

function notAtBoot(name: string): Finding {
  const { respawner } = servicePaths(name);
  // The line outlives the service: a container must still start after a reset.
  const line = `[ ! -e ${respawner} ] || ${respawnerCommand(name, 'start').join(' ')}`;
  const cause = `No init system is running on this host. nodeboot keeps the ${name} running, but nothing will start it after a reboot.`;
  return warningFinding('service-not-at-boot', cause, {
    remedies: [command('Add this line to the entrypoint.', 'sh', '-c', line)],
  });
}

/** For a container or pod whose first process is `pause`, tini or a shell. */
export const none: InitAdapter = {
  name: 'none',
  isRunning: async () => true,
  open: (_host, { fromSupervisor, respawner }) =>
    fromSupervisor({
      ...respawner,
      define: async (service, launcher) => ({
        ...(await respawner.define(service, launcher)),
        findings: [notAtBoot(service.name)],
      }),
    }),
};
