import { servicePaths } from '../../templates/services/paths.ts';
import { sysvScript } from '../../templates/services/scripts.ts';
import type { Host } from '../host/host.ts';
import { commandLine, quote } from '../model/shell.ts';
import type { InitAdapter, Supervisor } from './contract.ts';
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

async function supervisor(host: Host, respawner: Supervisor, inittab: Set<string>): Promise<Supervisor> {
  const register = await registrar(host);
  return {
    name: 'sysv',
    title: 'SysV init',
    async define(service, launcher) {
      const path = scriptOf(service.name);
      const existing = await foreignContent(host, path);
      const reason = existing && (objectionTo(existing, service) ?? 'does not restart the program when it exits');
      const { files } = await respawner.define(service, launcher);
      const script = { path, content: sysvScript(service), mode: 0o755 };
      return { files: [...files, script], replaces: reason ? { path, reason } : undefined };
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
    async tidy(name) {
      // insserv numbers the other services' links around a script for as long as that exists.
      if ((await host.processes.find('update-rc.d')) && !(await host.files.exists(scriptOf(name))))
        await host.processes.change(['update-rc.d', name, 'remove']);
    },
    async up(name) {
      await host.processes.change([scriptOf(name), 'start']);
    },
    async down(name) {
      if ((await foreignContent(host, scriptOf(name))) === undefined) await respawner.down(name);
      else await host.processes.change([scriptOf(name), 'stop']);
    },
    words: {
      status: (name) => [commandLine(inittab.has(name) ? ['pidof', name] : [scriptOf(name), 'status'])],
      restart: (name) => [
        inittab.has(name) ? `kill $(pidof ${quote(name)})` : commandLine([scriptOf(name), 'restart']),
      ],
      enable: (name) => [...register(name), [scriptOf(name), 'start']].map(commandLine),
    },
  };
}

/** The programs that init itself respawns. They have no script, and are restarted by killing them. */
async function inittabPrograms(host: Host): Promise<Set<string>> {
  const inittab = withoutComments((await host.files.tryRead('/etc/inittab')) ?? '');
  const entries = inittab.matchAll(/^[^:]*:[^:]*:respawn:(.*)$/gm);
  const words = [...entries].flatMap(([, line = '']) => line.split(/[\s"';]+/));
  return new Set(words.map((word) => word.replace(/^.*\//, '')));
}

export const sysv: InitAdapter = {
  name: 'sysv',
  async isRunning(host) {
    // BusyBox's init has an inittab too, but no runlevels.
    const present = await host.files.existing(['/etc/inittab', '/etc/init.d', '/etc/rc3.d']);
    return (await nameOfPid1(host)) === 'init' && present.length === 3;
  },
  async open(host, { fromSupervisor, respawner }) {
    const inittab = await inittabPrograms(host);
    const init = await fromSupervisor(await supervisor(host, respawner, inittab));
    const restart = async (name: string): Promise<void> => {
      const process = inittab.has(name) ? await identify(host, (await init.state(name)).pid) : undefined;
      if (!process || (await host.files.exists(scriptOf(name)))) return init.restart(name);
      await host.processes.signal(process.pid, 'SIGTERM');
      await untilExited(host, name, process);
      await until(host, `init to respawn ${name}`, async () => (await init.state(name)).pid !== undefined);
    };
    return { ...init, restart };
  },
};
