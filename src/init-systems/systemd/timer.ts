import { systemdJob, systemdTimer } from '../../../templates/services/systemd.ts';
import type { Host } from '../../host/host.ts';
import type { Scheduler } from '../contract.ts';
import { anyInstalled, installDefinition, uninstall } from '../shared/definitions.ts';
import { unitPaths } from './definition.ts';

function pathsOf(name: string): [timer: string, service: string] {
  const { unit } = unitPaths(name);
  return [unit.replace(/service$/, 'timer'), unit];
}

export function systemdTimers(host: Host): Scheduler {
  const systemctl = (argv: string[], mayFail = false): Promise<unknown> =>
    host.processes.change(['systemctl', ...argv], { timeoutMs: 150_000, mayFail });
  const show = async (name: string): Promise<string> => {
    const properties = 'LoadState,ActiveState,UnitFileState,NeedDaemonReload';
    return (await host.processes.query(['systemctl', 'show', `${name}.timer`, `${name}.service`, '-p', properties]))
      .stdout;
  };
  const state: Scheduler['state'] = async (name) => {
    const [timer = ''] = (await show(name)).split('\n\n');
    const enabled = /^UnitFileState=enabled$/m.test(timer);
    if (timer === '') return { status: 'unknown', enabled };
    if (/^LoadState=not-found$/m.test(timer)) return { status: 'absent', enabled };
    return { status: /^ActiveState=active$/m.test(timer) ? 'running' : 'stopped', enabled };
  };

  return {
    state,
    async install(job, files) {
      const [timer, service] = pathsOf(job.name);
      const units = [
        { path: service, content: systemdJob(job), mode: 0o644 },
        { path: timer, content: systemdTimer(job), mode: 0o644 },
      ];
      const { changed } = await installDefinition({ files: units }, files);
      const { status, enabled } = await state(job.name);
      const isCurrent = !changed && !(await show(job.name)).includes('NeedDaemonReload=yes');
      if (isCurrent && enabled && status === 'running') return false;
      // This also reloads the units.
      await systemctl(['enable', `${job.name}.timer`]);
      await systemctl(['restart', `${job.name}.timer`]);
      return true;
    },
    async remove(name, files) {
      if (!(await anyInstalled(host, pathsOf(name), files))) return false;
      await systemctl(['disable', '--now', '--no-reload', `${name}.timer`], true);
      for (const verb of ['stop', 'reset-failed']) await systemctl([verb, `${name}.service`], true);
      await uninstall(host, pathsOf(name), files);
      await systemctl(['daemon-reload']);
      return true;
    },
  };
}
