import { servicePaths } from '../../../templates/services/paths.ts';
import { serviceScript } from '../../../templates/services/scripts.ts';
import type { Host } from '../../host/host.ts';
import { commandLine } from '../../model/shell.ts';
import type { Supervisor } from '../contract.ts';
import { isAlive, recordedIn } from './processes.ts';

export function respawnerCommand(name: string, verb: 'start' | 'stop' | 'restart' | 'status'): string[] {
  return ['/bin/sh', servicePaths(name).respawner, verb];
}

/** Keeps a service running with a detached shell loop, where the init cannot. It knows nothing of booting. */
export function respawner(host: Host): Supervisor {
  // The kubelet is the one service that nodeboot installs; it does not know how the others are started.
  const lines = (name: string, verb: 'start' | 'restart' | 'status'): string[] =>
    name === 'kubelet' ? [commandLine(respawnerCommand(name, verb))] : [];
  return {
    name: 'none',
    title: 'no init',
    define: async (service) => ({
      files: [
        { path: servicePaths(service.name).respawner, content: serviceScript('respawner', service), mode: 0o755 },
      ],
    }),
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
      const [loop] = await recordedIn(host, servicePaths(name).respawnerPid);
      if (await host.files.exists(servicePaths(name).respawner))
        await host.processes.change(respawnerCommand(name, 'stop'));
      else if (loop) await host.processes.signal(loop.pid, 'SIGTERM');
    },
    words: {
      status: (name) => lines(name, 'status'),
      restart: (name) => lines(name, 'restart'),
      enable: (name) => lines(name, 'start'),
    },
  };
}
