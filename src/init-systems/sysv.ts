import { servicePaths } from '../../templates/services/paths.ts';
import { sysvScript } from '../../templates/services/sysv.ts';
import type { Host } from '../host/host.ts';
import { commandLine } from '../model/shell.ts';
import type { InitAdapter, InitSystem, Supervisor } from './contract.ts';
import { foreignContent, isOurs, objectionTo, withoutComments } from './shared/definitions.ts';
import { hostProcessesNamed, identify, livePidIn, nameOfPid1, until, untilExited } from './shared/processes.ts';

const START_LEVELS = [2, 3, 4, 5];
const scriptOf = (name: string): string => `/etc/init.d/${name}`;

async function bootLinks(host: Host, name: string): Promise<string[]> {
  const links: string[] = [];
  for (const level of [0, 1, ...START_LEVELS, 6]) {
    const entries = await host.files.list(`/etc/rc${level}.d`);
    links.push(...entries.filter((entry) => entry.slice(3) === name).map((entry) => `/etc/rc${level}.d/${entry}`));
  }
  return links;
}

/** The distribution's tool, where it has one: Debian's also keeps an order that the boot follows. */
async function registrar(host: Host): Promise<(name: string) => string[][]> {
  if (await host.processes.find('update-rc.d')) {
    return (name) => ['defaults', 'enable'].map((verb) => ['update-rc.d', name, verb]);
  }
  if (await host.processes.find('chkconfig')) return (name) => [['chkconfig', name, 'on']];
  return (name) => START_LEVELS.map((level) => ['ln', '-sf', `../init.d/${name}`, `/etc/rc${level}.d/S95${name}`]);
}

async function supervisor(host: Host, respawner: Supervisor): Promise<Supervisor> {
  const register = await registrar(host);
  return {
    name: 'sysv',
    title: 'SysV init',
    async define(service, launcher) {
      const path = scriptOf(service.name);
      const existing = await foreignContent(host, path);
      return {
        files: [
          ...(await respawner.define(service, launcher)).files,
          { path, content: sysvScript(service), mode: 0o755 },
        ],
        replaces: existing
          ? { path, reason: objectionTo(existing, service) ?? 'does not restart the program when it exits' }
          : undefined,
      };
    },
    paths: async (name) => [scriptOf(name), servicePaths(name).respawner],
    async observe(name) {
      const script = await host.files.tryRead(scriptOf(name));
      const enabled = (await bootLinks(host, name)).some((link) => /rc[2-5]\.d\/S/.test(link));
      const defined = script !== undefined;
      if (!defined || isOurs(script)) return { ...(await respawner.observe(name)), defined, enabled };
      const pid = (await livePidIn(host, `/run/${name}.pid`)) ?? (await hostProcessesNamed(host, name))[0];
      return { defined, enabled, up: pid !== undefined, pid };
    },
    async enable(name) {
      for (const argv of register(name)) await host.processes.change(argv);
    },
    async disable(name) {
      if (await host.processes.find('update-rc.d')) await host.processes.change(['update-rc.d', '-f', name, 'remove']);
      for (const link of await bootLinks(host, name)) await host.files.remove(link);
    },
    async up(name) {
      await host.processes.change([scriptOf(name), 'start']);
    },
    async down(name) {
      if ((await foreignContent(host, scriptOf(name))) === undefined) await respawner.down(name);
      else await host.processes.change([scriptOf(name), 'stop']);
    },
    words: {
      status: (name) => [commandLine([scriptOf(name), 'status'])],
      restart: (name) => [commandLine([scriptOf(name), 'restart'])],
      enable: (name) => [...register(name), [scriptOf(name), 'start']].map(commandLine),
    },
  };
}

/** The programs that init itself respawns. They have no script, and are restarted by killing them. */
async function inittabPrograms(host: Host): Promise<Set<string>> {
  const entries = withoutComments((await host.files.tryRead('/etc/inittab')) ?? '').matchAll(
    /^[^:]*:[^:]*:respawn:(.*)$/gm,
  );
  const words = [...entries].flatMap(([, line = '']) => line.split(/[\s"';]+/));
  return new Set(words.map((word) => word.replace(/^.*\//, '')));
}

function withInittab(host: Host, init: InitSystem, programs: Set<string>): InitSystem {
  return {
    ...init,
    async restart(name) {
      const process = programs.has(name) ? await identify(host, (await init.state(name)).pid) : undefined;
      if (!process || (await host.files.exists(scriptOf(name)))) return init.restart(name);
      await host.processes.signal(process.pid, 'SIGTERM');
      await untilExited(host, name, process);
      await until(host, `init to respawn ${name}`, async () => (await init.state(name)).pid !== undefined);
    },
  };
}

export const sysv: InitAdapter = {
  name: 'sysv',
  async isRunning(host) {
    // BusyBox's init has an inittab too, but no runlevels.
    const present = await Promise.all(
      ['/etc/inittab', '/etc/init.d', '/etc/rc3.d'].map((path) => host.files.exists(path)),
    );
    return (await nameOfPid1(host)) === 'init' && !present.includes(false);
  },
  async open(host, { fromSupervisor, respawner }) {
    const scripts = await supervisor(host, respawner);
    const programs = await inittabPrograms(host);
    const { status, restart } = scripts.words;
    const words = {
      ...scripts.words,
      status: (name: string) => (programs.has(name) ? [commandLine(['pidof', name])] : status(name)),
      restart: (name: string) => (programs.has(name) ? [`kill $(${commandLine(['pidof', name])})`] : restart(name)),
    };
    return withInittab(host, await fromSupervisor({ ...scripts, words }), programs);
  },
};
