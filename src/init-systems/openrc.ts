import { SERVICES_DIR } from '../../templates/services/paths.ts';
import { openrcExtension, openrcHook, openrcScript } from '../../templates/services/scripts.ts';
import type { Host } from '../host/host.ts';
import type { ServiceSpec } from '../model/service.ts';
import { commandLine } from '../model/shell.ts';
import type { Definition, InitAdapter, Observation, Supervisor } from './contract.ts';
import { readAll } from './shared/boot-scripts.ts';
import { foreignContent, objectionTo, removeIfEmpty, withoutComments } from './shared/definitions.ts';
import { hostProcessesNamed, livePidIn, until } from './shared/processes.ts';

const STATE = '/run/openrc';
const RUNLEVELS = '/etc/runlevels';
const HOOKS = '/etc/rc.conf.d';
const scriptOf = (name: string): string => `/etc/init.d/${name}`;
const hookOf = (name: string): string => `${HOOKS}/nodeboot-${name}.conf`;
const extensionOf = (name: string): string => `${SERVICES_DIR}/${name}-openrc.sh`;

async function whyUnusable(host: Host, script: string, service: ServiceSpec): Promise<string | undefined> {
  const code = withoutComments(`${(await host.files.tryRead(`/etc/conf.d/${service.name}`)) ?? ''}\n${script}`);
  const general = objectionTo(code, service);
  if (general !== undefined) return general;
  if (!/\berror_log(ger)?:?=(?!["']?\/dev\/null)/.test(code)) return 'discards the log';
  if (!/^\s*supervisor=["']?supervise-daemon/m.test(code) || /^\s*start\s*\(\)/m.test(code)) {
    return 'does not use supervise-daemon to restart the program';
  }
  for (const path of service.environmentFiles.filter((file) => code.includes(file))) {
    const text = withoutComments((await host.files.tryRead(path)) ?? '');
    const inert = text.split('\n').every((line) => /^\s*(\w+=("[^"$`\\]*"|'[^']*'|[\w=,./:-]*))?\s*$/.test(line));
    if (!inert) return `would have a shell evaluate the text in ${path}`;
  }
  return undefined;
}

async function define(host: Host, service: ServiceSpec): Promise<Definition> {
  const { name } = service;
  const path = scriptOf(name);
  const existing = await foreignContent(host, path);
  const reason = existing === undefined ? undefined : await whyUnusable(host, existing, service);
  if (existing === undefined || reason) {
    const script = { path, content: openrcScript(service), mode: 0o755 };
    return { files: [script], replaces: reason ? { path, reason } : undefined };
  }
  return {
    files: [
      { path: extensionOf(name), content: openrcExtension(service), mode: 0o644 },
      { path: hookOf(name), content: openrcHook(name, extensionOf(name)), mode: 0o644 },
    ],
  };
}

async function runlevelLinks(host: Host, name: string): Promise<string[]> {
  const links = (await host.files.list(RUNLEVELS)).map((level) => `${RUNLEVELS}/${level}/${name}`);
  const present = await Promise.all(links.map((link) => host.files.lstat(link)));
  return links.filter((_link, index) => present[index]);
}

/** A service also starts at boot if one in a runlevel needs it, as Alpine's kubelet does its runtime. */
async function startsAtBoot(host: Host, name: string): Promise<boolean> {
  if ((await runlevelLinks(host, name)).length > 0) return true;
  const levels = (await host.files.list(RUNLEVELS)).map((level) => `${RUNLEVELS}/${level}`);
  const needs = (await readAll(host.files, [], levels)).match(/^[ \t]*(need|want)[ \t].*/gm) ?? [];
  return needs.some((line) => line.split(/\s/).includes(name));
}

async function isMarked(host: Host, name: string, mark: 'started' | 'starting' | 'stopping'): Promise<boolean> {
  return (await host.files.lstat(`${STATE}/${mark}/${name}`)) !== undefined;
}

/** A command that was killed leaves its marks and its lock file, but not the lock. */
async function isBusy(host: Host, name: string): Promise<boolean> {
  if (!(await isMarked(host, name, 'starting')) && !(await isMarked(host, name, 'stopping'))) return false;
  const lock = await host.files.stat(`${STATE}/exclusive/${name}`);
  return lock !== undefined && (await host.files.tryRead('/proc/locks'))?.includes(`:${lock.inode} `) !== false;
}

/** From OpenRC's own state files: `rc-service status` starts a shell and several programs, too much to poll. */
async function observe(host: Host, name: string): Promise<Observation> {
  const { files } = host;
  const defined = await files.exists(scriptOf(name));
  const known = { defined, enabled: defined && (await startsAtBoot(host, name)) };
  if (!(await isMarked(host, name, 'started'))) return { ...known, up: false };
  const supervisorPidfile = (await files.tryRead(`${STATE}/options/${name}/pidfile`)) ?? `/run/supervise-${name}.pid`;
  const childPidfile = `${STATE}/options/${name}/child_pid`;
  if (await files.exists(childPidfile)) {
    if ((await livePidIn(host, supervisorPidfile.trim())) === undefined) return { ...known, up: false };
    return { ...known, up: true, pid: await livePidIn(host, childPidfile) };
  }
  const pidfile = /^pidfile=(.+)$/m.exec((await files.tryRead(`${STATE}/daemons/${name}/001`)) ?? '')?.[1];
  const pid = (await livePidIn(host, pidfile)) ?? (await hostProcessesNamed(host, name))[0];
  return { ...known, up: pid !== undefined, pid };
}

function supervisor(host: Host): Supervisor {
  // OpenRC refuses a command while another is under way, such as that of a run that was killed.
  const run = async (name: string, ...words: string[]): Promise<void> => {
    await until(host, `OpenRC to finish with ${name}`, async () => !(await isBusy(host, name)));
    await host.processes.change(['rc-service', name, ...words], { timeoutMs: 120_000 });
  };
  return {
    name: 'openrc',
    title: 'OpenRC',
    define: (service) => define(host, service),
    paths: async (name) => [scriptOf(name), hookOf(name), extensionOf(name)],
    observe: (name) => observe(host, name),
    async enable(name) {
      await host.files.symlink(scriptOf(name), `${RUNLEVELS}/default/${name}`);
    },
    async disable(name) {
      for (const link of await runlevelLinks(host, name)) await host.files.remove(link);
    },
    async up(name) {
      // One that has crashed still counts as started.
      await host.settle(async () => {
        if ((await isMarked(host, name, 'started')) && !(await observe(host, name)).up) await run(name, 'zap');
      });
      await run(name, 'start');
    },
    async down(name) {
      if (await host.files.exists(scriptOf(name))) await run(name, '--nodeps', 'stop');
      else await host.processes.change(['supervise-daemon', name, '--stop'], { environment: { RC_SVCNAME: name } });
    },
    tidy: () => removeIfEmpty(host, HOOKS),
    settings: async (name) => ({ path: `/etc/conf.d/${name}`, variable: 'command_args' }),
    words: {
      status: (name) => [commandLine(['rc-service', name, 'status'])],
      restart: (name) => [commandLine(['rc-service', name, 'restart'])],
      enable: (name) => [
        commandLine(['rc-update', 'add', name, 'default']),
        commandLine(['rc-service', name, 'start']),
      ],
      settingsFile: (name) => `/etc/conf.d/${name}`,
      mountCgroups: ['rc-update add cgroups boot', 'rc-service cgroups start'],
    },
  };
}

export const openrc: InitAdapter = {
  name: 'openrc',
  isRunning: (host) => host.files.exists(`${STATE}/softlevel`),
  open: (host, { fromSupervisor }) => fromSupervisor(supervisor(host)),
};
