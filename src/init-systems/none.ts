import { servicePaths } from '../../templates/services/paths.ts';
import { serviceScript } from '../../templates/services/scripts.ts';
import type { Host } from '../host/host.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { command } from '../model/remedy.ts';
import { commandLine } from '../model/shell.ts';
import type { InitAdapter, Supervisor } from './contract.ts';
import { isAlive, recordedIn } from './shared/processes.ts';

function respawnerCommand(name: string, verb: 'start' | 'stop' | 'restart' | 'status'): string[] {
  return ['/bin/sh', servicePaths(name).respawner, verb];
}

/** Keeps a service running with a detached shell loop, where the init cannot. It starts nothing at boot. */
export function respawner(host: Host): Supervisor {
  // The kubelet is the one service that nodeboot installs; it does not know how the others are started.
  const lines = (name: string, verb: 'start' | 'restart' | 'status'): string[] =>
    name === 'kubelet' ? [commandLine(respawnerCommand(name, verb))] : [];
  return {
    name: 'none',
    title: 'no init',
    async define(service) {
      const path = servicePaths(service.name).respawner;
      return { files: [{ path, content: serviceScript('respawner', service), mode: 0o755 }] };
    },
    paths: async (name) => [servicePaths(name).respawner],
    async observe(name) {
      const paths = servicePaths(name);
      const defined = await host.files.exists(paths.respawner);
      const [loop] = await recordedIn(host, paths.respawnerPid);
      return { defined, enabled: defined, up: await isAlive(host, loop) };
    },
    enable: async () => {},
    disable: async () => {},
    async up(name) {
      await host.processes.change(respawnerCommand(name, 'start'));
    },
    async down(name) {
      const paths = servicePaths(name);
      const [loop] = await recordedIn(host, paths.respawnerPid);
      if (await host.files.exists(paths.respawner)) await host.processes.change(respawnerCommand(name, 'stop'));
      else if (loop) await host.processes.signal(loop.pid, 'SIGTERM');
    },
    words: {
      status: (name) => lines(name, 'status'),
      restart: (name) => lines(name, 'restart'),
      enable: (name) => lines(name, 'start'),
    },
  };
}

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
