import { servicePaths, SERVICES_DIR } from '../../../templates/services/paths.ts';
import { serviceScript } from '../../../templates/services/scripts.ts';
import type { Host } from '../../host/host.ts';
import type { ServiceSpec, ServiceState } from '../../model/service.ts';
import { commandLine, quote } from '../../model/shell.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { ArgumentSource, InitSystem, Installation, OwnDefinition, Supervisor } from '../contract.ts';
import { hasKubeconfig, launcherArguments, scriptArguments } from './arguments.ts';
import { anyInstalled, commonFiles, installDefinition, persist, removeIfEmpty, uninstall } from './definitions.ts';
import { fileLogs } from './file-log.ts';
import {
  followsClosely,
  identify,
  isAlive,
  recordedIn,
  startedRecently,
  unmanaged,
  unmanagedState,
  until,
  untilExited,
  type ProcessIdentity,
} from './processes.ts';
import { appendVariables, holdsSecret, wording, type FullVocabulary } from './wording.ts';

/** `word` is synchronous, so the logs that it may name are located beforehand. */
const USUAL_SERVICES = ['kubelet', 'containerd', 'crio'];

/** A whole `InitSystem` from an init that can only run a script: the launcher does the rest. */
export async function fromSupervisor(host: Host, supervisor: Supervisor): Promise<InitSystem> {
  const { locate, pathOf, ...logs } = fileLogs(host, async (name) => (await state(name)).pid);
  await Promise.all(USUAL_SERVICES.map(locate));

  /** A package's script takes its arguments from the settings file, which nodeboot's script reads too. */
  async function ownDefinition(service: ServiceSpec): Promise<OwnDefinition | undefined> {
    const { replaces } = await supervisor.define(service, servicePaths(service.name).launcher);
    const isOwn = replaces && hasKubeconfig(await scriptArguments(host.files, service, replaces.path));
    return isOwn ? { path: replaces.path } : undefined;
  }

  async function argumentsOf(service: ServiceSpec): Promise<ArgumentSource[]> {
    const [own, settings] = await Promise.all([ownDefinition(service), supervisor.settings?.(service.name)]);
    return own
      ? scriptArguments(host.files, service, own.path, settings)
      : launcherArguments(host.files, service, settings);
  }

  async function install(service: ServiceSpec, files: InstalledFiles): Promise<Installation> {
    if (await ownDefinition(service)) return { changed: false, findings: [] };
    const { launcher } = servicePaths(service.name);
    const definition = await supervisor.define(service, launcher);
    // Only the old definition knows how to stop what it started.
    if (definition.replaces) await stop(service.name);
    const own = [
      ...(await commonFiles(host, service)),
      { path: launcher, content: serviceScript('launcher', service), mode: 0o755 },
    ];
    const installation = await installDefinition({ ...definition, files: [...own, ...definition.files] }, files);
    await locate(service.name);
    return installation;
  }

  async function enable(name: string): Promise<boolean> {
    const { defined, enabled } = await supervisor.observe(name);
    if (!defined) return needRunning(name, 'enable');
    if (!enabled) await supervisor.enable(name);
    return !enabled;
  }

  async function start(name: string): Promise<boolean> {
    const { defined, up, pid } = await supervisor.observe(name);
    if (!defined) return needRunning(name, 'start');
    // s6 that found the directory before its run script was there counts the service as up, and waits long to try again.
    const { launcher, starts } = servicePaths(name);
    const neverRan = pid === undefined && (await host.files.exists(launcher)) && !(await host.files.exists(starts));
    if (up && !neverRan) return false;
    await bringUp(name);
    return true;
  }

  async function restart(name: string): Promise<void> {
    if (!(await supervisor.observe(name)).defined) throw unmanaged(name, 'restart');
    await stop(name);
    await bringUp(name);
  }

  async function stop(name: string): Promise<boolean> {
    const { defined, up, starting, pid } = await supervisor.observe(name);
    const before = await processOf(name, pid);
    const idle = up === false && !starting;
    if (idle && !before) {
      if (!defined && (await unmanagedState(host, name)).pid !== undefined) throw unmanaged(name, 'stop');
      await host.files.remove(servicePaths(name).starts);
      return false;
    }
    // A process whose supervisor is gone must be signalled directly.
    if (idle && before) await host.processes.signal(before.pid, 'SIGTERM');
    else await supervisor.down(name);
    await until(host, `${supervisor.title} to stop ${name}`, async () => !(await supervisor.observe(name)).up);
    // It may have been respawned in between.
    for (const process of [before, await processOf(name, (await supervisor.observe(name)).pid)]) {
      if (process) await untilExited(host, name, process);
    }
    await host.files.remove(servicePaths(name).starts);
    return true;
  }

  async function remove(name: string, files: InstalledFiles): Promise<boolean> {
    const { environment, prepare, launcher } = servicePaths(name);
    // The definition goes first and the launcher last, so that a run that was cut short is found and finished.
    const paths = [...(await supervisor.paths(name)), environment, prepare, launcher];
    const installed = await anyInstalled(host, paths, files);
    if (installed) {
      await stop(name);
      await supervisor.disable(name);
      await uninstall(host, paths.slice(0, -1), files);
      await supervisor.tidy?.(name);
      await uninstall(host, [launcher], files);
    }
    await removeIfEmpty(host, SERVICES_DIR);
    return installed;
  }

  async function state(name: string): Promise<ServiceState> {
    const { defined, enabled, up, pid } = await supervisor.observe(name);
    const [latest, previous] = await recordedIn(host, servicePaths(name).starts);
    if (!defined) return latest ? { status: 'absent', enabled: false } : unmanagedState(host, name);
    const process = await processOf(name, pid);
    if (!process) return { status: up === undefined ? 'unknown' : up ? 'exiting' : 'stopped', enabled };
    const crashLooping = previous && followsClosely(previous, process) && (await startedRecently(host, process));
    return { status: crashLooping ? 'exiting' : 'running', enabled, pid: process.pid };
  }

  async function bringUp(name: string): Promise<void> {
    const { launcher, starts } = servicePaths(name);
    await supervisor.up(name);
    const launched = await host.files.exists(launcher);
    await until(host, `${supervisor.title} to start ${name}`, async () => {
      if (launched && (await host.files.exists(starts))) return true;
      const { up, pid } = await supervisor.observe(name);
      return launched ? pid !== undefined : up === true;
    });
  }

  /** The launcher's record comes first: some inits know no pid, or only that of a wrapper. */
  async function processOf(name: string, observedPid: number | undefined): Promise<ProcessIdentity | undefined> {
    const [latest] = await recordedIn(host, servicePaths(name).starts);
    return (await isAlive(host, latest)) ? latest : identify(host, observedPid);
  }

  async function needRunning(name: string, action: string): Promise<false> {
    if ((await unmanagedState(host, name)).status === 'running') return false;
    throw unmanaged(name, action);
  }

  const word = wording(vocabulary(supervisor, pathOf));
  const identity = { name: supervisor.name, title: supervisor.title, cgroupDriver: 'cgroupfs' } as const;
  const changes = { install, enable, start, restart, stop, remove, persist };
  const disable = (name: string): Promise<void> => supervisor.disable(name);
  return { ...identity, ...changes, disable, arguments: argumentsOf, ownDefinition, state, ...logs, word };
}

function vocabulary({ words }: Supervisor, logPathOf: (name: string) => string): FullVocabulary {
  return {
    ...words,
    showLog: (name) => commandLine(['tail', '-n', '50', logPathOf(name)]),
    setEnvironment(name, variables) {
      const file = words.settingsFile?.(name);
      if (file !== undefined) return { commands: appendVariables(file, variables, 'export ') };
      if (name === 'kubelet') return { commands: appendVariables('/etc/default/kubelet', variables) };
      const entries = Object.entries(variables);
      const hidden = entries
        .filter(holdsSecret)
        .map(([variable]) => ` Export ${variable} there too, with the value that it has in this shell.`);
      return {
        text: `Add these lines to the script that starts ${name}.${hidden.join('')}`,
        commands: entries
          .filter((entry) => !holdsSecret(entry))
          .map(([variable, value]) => `export ${variable}=${quote(value)}`),
      };
    },
  };
}
