import { SERVICES_DIR } from '../../templates/services/paths.ts';
import type { Host } from '../host/host.ts';
import type { ServiceState } from '../model/service.ts';
import { commandLine } from '../model/shell.ts';
import type { InitAdapter, InitSystem } from './contract.ts';
import { anyInstalled, persist, removeIfEmpty, uninstall } from './shared/definitions.ts';
import {
  identify,
  isAlive,
  nameOfPid1,
  startedRecently,
  unmanaged,
  unmanagedState,
  type ProcessIdentity,
} from './shared/processes.ts';
import { appendCommand, appendVariables, wording, type FullVocabulary } from './shared/wording.ts';
import { install, installedPaths, masked, ownUnit, unitArguments, unitPaths } from './systemd/definition.ts';
import { journalLogs } from './systemd/journal.ts';
import { systemdTimers } from './systemd/timer.ts';
import { readUnit } from './systemd/unit-files.ts';

const PROPERTIES = [
  'LoadState',
  'ActiveState',
  'SubState',
  'UnitFileState',
  'MainPID',
  'NRestarts',
  'NeedDaemonReload',
  'WantedBy',
  'RequiredBy',
  'TriggeredBy',
] as const;
type Properties = Partial<Record<(typeof PROPERTIES)[number], string>>;

async function show(host: Host, name: string): Promise<Properties> {
  const { stdout } = await host.processes.query(['systemctl', 'show', `${name}.service`, '-p', PROPERTIES.join(',')]);
  return Object.fromEntries(stdout.split('\n').map((line) => line.split('=', 2))) as Properties;
}

function isUp({ ActiveState }: Properties): boolean {
  return ['active', 'activating', 'reloading'].includes(ActiveState ?? '');
}

async function isDefined(host: Host, name: string, unit: Properties): Promise<boolean> {
  if ((await readUnit(host, name)).main) return true;
  return unit.LoadState !== 'not-found' && unit.NeedDaemonReload === 'no';
}

async function isEnabled(host: Host, name: string, unit: Properties): Promise<boolean> {
  if (await host.files.lstat(unitPaths(name).bootLink)) return true;
  // systemd remembers the state that it saw when it loaded the unit, so it is asked again.
  const own = ['enabled', 'static', 'alias', 'generated'].includes(unit.UnitFileState ?? '') ? [`${name}.service`] : [];
  // A runtime is often started by Docker's service, or by its socket. No other unit is relied on for the kubelet.
  const others = name === 'kubelet' ? '' : [unit.WantedBy, unit.RequiredBy, unit.TriggeredBy].join(' ');
  const units = [...own, ...(others.match(/\S+\.(service|socket)\b/g) ?? [])];
  return units.length > 0 && (await host.processes.query(['systemctl', '-q', 'is-enabled', ...units])).status === 0;
}

async function state(host: Host, name: string): Promise<ServiceState> {
  const unit = await show(host, name);
  const enabled = await isEnabled(host, name, unit);
  if (unit.LoadState === undefined) return { status: 'unknown', enabled };
  const settled = unit.LoadState === 'loaded' && unit.NeedDaemonReload === 'no';
  if (!settled && !(await isDefined(host, name, unit))) {
    return isUp(unit) ? { status: 'absent', enabled: false } : unmanagedState(host, name);
  }
  if (unit.SubState?.includes('auto-restart')) return { status: 'exiting', enabled };
  const process = await identify(host, Number(unit.MainPID));
  if (!isUp(unit) && !process) return { status: 'stopped', enabled };
  const crashLooping = Number(unit.NRestarts) > 0 && (!process || (await startedRecently(host, process)));
  return { status: crashLooping ? 'exiting' : 'running', enabled, pid: process?.pid };
}

/** `state` is polled, and asking systemd takes a process. That is skipped while the last known pid is alive. */
function cheapState(host: Host): InitSystem['state'] {
  const running = new Map<string, ProcessIdentity | undefined>();
  return async (name) => {
    const known = running.get(name);
    if (known && (await isAlive(host, known)) && (await host.files.exists(unitPaths(name).bootLink))) {
      return { status: 'running', enabled: true, pid: known.pid };
    }
    const current = await state(host, name);
    running.set(name, current.status === 'running' ? await identify(host, current.pid) : undefined);
    return current;
  };
}

const COMMANDS: Omit<FullVocabulary, 'showLog'> = {
  status: (name) => [commandLine(['systemctl', 'status', name])],
  restart: (name) => [commandLine(['systemctl', 'restart', name])],
  enable: (name) => [commandLine(['systemctl', 'enable', '--now', name])],
  setEnvironment(name, variables) {
    const { dropIns } = unitPaths(name);
    // The last environment file overrides all others, and every `Environment=`.
    const file = `${dropIns}/environment`;
    const dropIn = appendCommand(`${dropIns}/zz-environment.conf`, ['[Service]', `EnvironmentFile=${file}`]);
    return { commands: [...appendVariables(file, variables), dropIn, 'systemctl daemon-reload'] };
  },
};

async function open(host: Host): Promise<InitSystem> {
  const { showLog, ...logs } = journalLogs(host);
  const systemctl = (...argv: string[]): Promise<unknown> =>
    host.processes.change(['systemctl', ...argv], { timeoutMs: 150_000 });

  /** A reload takes long on a busy host, and a unit that systemd has not loaded yet needs none. */
  const launch = async (verb: 'start' | 'restart', name: string, unit: Properties): Promise<void> => {
    if ((await readUnit(host, name)).masked) throw masked(name);
    if (!(await isDefined(host, name, unit))) throw unmanaged(name, verb);
    if (unit.NeedDaemonReload === 'yes' || unit.LoadState !== 'loaded') await systemctl('daemon-reload');
    // This clears the start limit, and the count of restarts by which `state` knows of earlier exits.
    if (unit.ActiveState === 'failed' || Number(unit.NRestarts) > 0) {
      await host.processes.change(['systemctl', 'reset-failed', `${name}.service`], { mayFail: true });
    }
    await systemctl(verb, `${name}.service`);
  };

  const stop = async (name: string): Promise<boolean> => {
    const unit = await show(host, name);
    if (isUp(unit) || unit.ActiveState === 'deactivating') {
      await systemctl('stop', `${name}.service`);
      return true;
    }
    if (unit.LoadState === 'not-found' && (await unmanagedState(host, name)).pid) throw unmanaged(name, 'stop');
    return false;
  };

  return {
    name: 'systemd',
    title: 'systemd',
    cgroupDriver: 'systemd',
    install: (service, files) => install(host, service, files),
    async enable(name) {
      const { bootLink, dropIn } = unitPaths(name);
      if (await host.files.exists(bootLink)) return false;
      const { main } = await readUnit(host, name);
      // For nodeboot's own service the link is enough, and `systemctl enable` would reload.
      if (main && (await host.files.exists(dropIn))) return host.files.symlink(main.path, bootLink);
      const { status, enabled } = await state(host, name);
      if (status === 'absent') throw unmanaged(name, 'enable');
      if (!enabled) await systemctl('enable', `${name}.service`);
      return !enabled;
    },
    async disable(name) {
      await systemctl('disable', `${name}.service`);
    },
    async start(name) {
      const unit = await show(host, name);
      if (isUp(unit)) return false;
      if (!(await isDefined(host, name, unit)) && (await unmanagedState(host, name)).pid) return false;
      await launch('start', name, unit);
      return true;
    },
    restart: async (name) => launch('restart', name, await show(host, name)),
    stop,
    async remove(name, files) {
      const { bootLink, dropIns } = unitPaths(name);
      const installed = await anyInstalled(host, installedPaths(name), files);
      if (installed) {
        await stop(name);
        await host.processes.change(['systemctl', 'disable', '--no-reload', `${name}.service`], { mayFail: true });
        await host.files.remove(bootLink);
        await uninstall(host, installedPaths(name), files);
        await systemctl('daemon-reload');
      }
      // Also after a removal that was killed just before this.
      for (const directory of [dropIns, SERVICES_DIR]) await removeIfEmpty(host, directory);
      return installed;
    },
    persist,
    arguments: (service, when) => unitArguments(host, service, when),
    ownDefinition: (service) => ownUnit(host, service),
    scheduler: systemdTimers(host),
    state: cheapState(host),
    ...logs,
    word: wording({ ...COMMANDS, showLog }),
  };
}

export const systemd: InitAdapter = {
  name: 'systemd',
  // The directory alone may have been mounted in from an outer host.
  isRunning: async (host) =>
    (await host.files.exists('/run/systemd/system')) && ['systemd', undefined].includes(await nameOfPid1(host)),
  open,
};
