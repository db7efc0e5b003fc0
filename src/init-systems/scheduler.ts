import { SERVICES_DIR } from '../../templates/services/paths.ts';
import { sleepLoopScript } from '../../templates/services/scripts.ts';
import type { Host } from '../host/host.ts';
import type { Job, ServiceSpec } from '../model/service.ts';
import type { InitSystem, Scheduler } from './contract.ts';
import { anyInstalled, removeIfEmpty, uninstall } from './shared/definitions.ts';

function scriptOf(name: string): string {
  return `${SERVICES_DIR}/${name}-loop.sh`;
}

function serviceOf({ name, description }: Job): ServiceSpec {
  const script = scriptOf(name);
  const none = { environmentFiles: [], argumentVariables: [], environment: {}, directories: [], after: [] };
  return { name, description, program: '/bin/sh', arguments: [script], requiredFiles: [script], ...none };
}

function sleepLoop(host: Host, init: InitSystem): Scheduler {
  return {
    state: (name) => init.state(name),
    async install(job, files) {
      const wasRunning = (await init.state(job.name)).status === 'running';
      const script = await files.install(scriptOf(job.name), sleepLoopScript(job), 0o755);
      const isNew = (await init.install(serviceOf(job), files)).changed || script.changed;
      const isEnabled = await init.enable(job.name);
      if (wasRunning && isNew) await init.restart(job.name);
      return [isNew, isEnabled, await init.start(job.name)].includes(true);
    },
    async remove(name, files) {
      if (!(await anyInstalled(host, [scriptOf(name)], files))) return false;
      await init.remove(name, files);
      // The script goes last, so that a run that was cut short is finished.
      await uninstall(host, [scriptOf(name)], files);
      await removeIfEmpty(host, SERVICES_DIR);
      return true;
    },
  };
}

export function schedulerOf(host: Host, init: InitSystem): Scheduler {
  return init.scheduler ?? sleepLoop(host, init);
}
