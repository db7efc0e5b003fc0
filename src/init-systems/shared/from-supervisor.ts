import { servicePaths, SERVICES_DIR } from '../../../templates/services/paths.ts';
import { serviceScript } from '../../../templates/services/scripts.ts';
import type { Host } from '../../host/host.ts';
import type { ServiceSpec, ServiceState } from '../../model/service.ts';
import { commandLine, quote } from '../../model/shell.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { InitSystem, Installation, Supervisor } from '../contract.ts';
import { anyInstalled, commonFiles, installDefinition, persist, removeIfEmpty, uninstall } from './definitions.ts';
import { FileLogs } from './file-log.ts';
import {
  followsClosely,
  identify,
  isAlive,
  startedRecently,
  recordedIn,
  until,
  untilExited,
  type ProcessIdentity,
} from './processes.ts';
import { unmanaged, unmanagedState } from './unmanaged.ts';
import { appendVariables, holdsSecret, word, type FullVocabulary } from './wording.ts';

/** `word` is synchronous, so the logs that it may name are located beforehand. */
const USUAL_SERVICES = ['kubelet', 'containerd', 'crio'];

/** A whole `InitSystem` from an init that can only run a script: the launcher does the rest. */
export async function fromSupervisor(host: Host, supervisor: Supervisor): Promise<InitSystem> {
  const services = new Services(host, supervisor);
  const logs = new FileLogs(host, async (name) => (await services.state(name)).pid);
  await Promise.all(USUAL_SERVICES.map((name) => logs.locate(name)));
  const words = vocabulary(supervisor, logs);
  return {
    name: supervisor.name,
    title: supervisor.title,
    cgroupDriver: 'cgroupfs',
    async install(service, files) {
      const installation = await services.install(service, files);
      await logs.locate(service.name);
      return installation;
    },
    enable: (name) => services.enable(name),
    start: (name) => services.start(name),
    restart: (name) => services.restart(name),
    stop: (name) => services.stop(name),
    remove: (name, files) => services.remove(name, files),
    persist,
    state: (name) => services.state(name),
    markLog: (name) => logs.mark(name),
    readLog: (name, options) => logs.read(name, options),
    word: (remedy) => word(remedy, words),
  };
}

function vocabulary({ words }: Supervisor, logs: FileLogs): FullVocabulary {
  return {
    ...words,
    showLog: (name) => commandLine(['tail', '-n', '50', logs.pathOf(name)]),
    setEnvironment(name, variables) {
      const text = `Set ${Object.keys(variables).join(', ')} for ${name}.`;
      const file = words.settingsFile?.(name);
      if (file !== undefined) return { text, commands: appendVariables(file, variables, 'export ') };
      if (name === 'kubelet') return { text, commands: appendVariables('/etc/default/kubelet', variables) };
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

class Services {
  readonly #host: Host;
  readonly #supervisor: Supervisor;

  constructor(host: Host, supervisor: Supervisor) {
    this.#host = host;
    this.#supervisor = supervisor;
  }

  async install(service: ServiceSpec, files: InstalledFiles): Promise<Installation> {
    const { launcher } = servicePaths(service.name);
    const definition = await this.#supervisor.define(service, launcher);
    // Only the old definition knows how to stop what it started.
    if (definition.replaces) await this.stop(service.name);
    const own = [
      ...(await commonFiles(this.#host, service)),
      { path: launcher, content: serviceScript('launcher', service), mode: 0o755 },
    ];
    return installDefinition({ ...definition, files: [...own, ...definition.files] }, files);
  }

  async enable(name: string): Promise<boolean> {
    const { defined, enabled } = await this.#supervisor.observe(name);
    if (!defined) return this.#needRunning(name, 'enable');
    if (!enabled) await this.#supervisor.enable(name);
    return !enabled;
  }

  async start(name: string): Promise<boolean> {
    const { defined, up } = await this.#supervisor.observe(name);
    if (!defined) return this.#needRunning(name, 'start');
    if (!up) await this.#bringUp(name);
    return !up;
  }

  async restart(name: string): Promise<void> {
    if (!(await this.#supervisor.observe(name)).defined) throw unmanaged(name, 'restart');
    await this.stop(name);
    await this.#bringUp(name);
  }

  async stop(name: string): Promise<boolean> {
    const host = this.#host;
    const { defined, up, starting, pid } = await this.#supervisor.observe(name);
    const before = await this.#process(name, pid);
    const idle = up === false && !starting;
    if (idle && !before) {
      if (!defined && (await unmanagedState(host, name)).pid !== undefined) throw unmanaged(name, 'stop');
      await host.files.remove(servicePaths(name).starts);
      return false;
    }
    // A process whose supervisor is gone must be signalled directly.
    if (idle && before) await host.processes.signal(before.pid, 'SIGTERM');
    else await this.#supervisor.down(name);
    await until(
      host,
      `${this.#supervisor.title} to stop ${name}`,
      async () => !(await this.#supervisor.observe(name)).up,
    );
    // It may have been respawned in between.
    for (const process of [before, await this.#process(name, (await this.#supervisor.observe(name)).pid)]) {
      if (process) await untilExited(host, name, process);
    }
    await host.files.remove(servicePaths(name).starts);
    return true;
  }

  async remove(name: string, files: InstalledFiles): Promise<boolean> {
    const { environment, prepare, launcher } = servicePaths(name);
    // The definition goes first and the launcher last, so that a run that was cut short is found and finished.
    const paths = [...(await this.#supervisor.paths(name)), environment, prepare, launcher];
    const installed = await anyInstalled(this.#host, paths, files);
    if (installed) {
      await this.stop(name);
      await this.#supervisor.disable(name);
      await uninstall(this.#host, paths.slice(0, -1), files);
      await this.#supervisor.tidy?.(name);
      await uninstall(this.#host, [launcher], files);
    }
    await removeIfEmpty(this.#host, SERVICES_DIR);
    return installed;
  }

  async state(name: string): Promise<ServiceState> {
    const host = this.#host;
    const { defined, enabled, up, pid } = await this.#supervisor.observe(name);
    const [latest, previous] = await recordedIn(host, servicePaths(name).starts);
    if (!defined) return latest ? { status: 'absent', enabled: false } : unmanagedState(host, name);
    const process = await this.#process(name, pid);
    if (!process) return { status: up === undefined ? 'unknown' : up ? 'exiting' : 'stopped', enabled };
    const crashLooping =
      previous !== undefined && followsClosely(previous, process) && (await startedRecently(host, process));
    return { status: crashLooping ? 'exiting' : 'running', enabled, pid: process.pid };
  }

  async #bringUp(name: string): Promise<void> {
    const { launcher, starts } = servicePaths(name);
    const { files } = this.#host;
    await this.#supervisor.up(name);
    const launched = await files.exists(launcher);
    await until(this.#host, `${this.#supervisor.title} to start ${name}`, async () => {
      if (launched && (await files.exists(starts))) return true;
      const { up, pid } = await this.#supervisor.observe(name);
      return launched ? pid !== undefined : up === true;
    });
  }

  /** The launcher's record comes first: some inits know no pid, or only that of a wrapper. */
  async #process(name: string, observedPid: number | undefined): Promise<ProcessIdentity | undefined> {
    const [latest] = await recordedIn(this.#host, servicePaths(name).starts);
    return (await isAlive(this.#host, latest)) ? latest : identify(this.#host, observedPid);
  }

  async #needRunning(name: string, action: string): Promise<false> {
    if ((await unmanagedState(this.#host, name)).status === 'running') return false;
    throw unmanaged(name, action);
  }
}
