import { runScript } from '../../../templates/services/scripts.ts';
import type { Host } from '../../host/host.ts';
import { commandLine } from '../../model/shell.ts';
import type { Observation, Supervisor } from '../contract.ts';
import { foreignContent, objectionTo } from './definitions.ts';
import { until } from './processes.ts';

const RESCAN_MS = 2000;
/** A scanner does not say when it has scanned. */
const SCAN_MS = 200;

/** runit and s6 work the same way: a scanner starts a supervisor for each directory that is linked where it looks. */
export interface Scanner {
  scanDirectory: string;
  /** Where services are defined. */
  definitions: string;
  /** Whether a path outlasts a reboot. By default, all do. */
  isPersistent?(path: string): boolean;
  /** Triggers a scan now, where that is possible. */
  rescan(): Promise<unknown>;
  /** `unsupervised` until the scanner has found the directory. */
  status(directory: string): Promise<Pick<Observation, 'up' | 'pid'> | 'unsupervised'>;
  command(verb: 'up' | 'down' | 'restart' | 'status' | 'exit', directory: string): string[];
  /** The same as `rescan`, for a user. */
  rescanCommand?: string[];
}

export function serviceDirectories(host: Host, scanner: Scanner): Omit<Supervisor, 'name' | 'title'> {
  const { files, processes } = host;
  const liveOf = (name: string): string => `${scanner.scanDirectory}/${name}`;
  const definitionOf = (name: string): string => `${scanner.definitions}/${name}`;
  const isLinked = async (name: string): Promise<boolean> => (await files.lstat(liveOf(name))) !== undefined;
  /** A service that is linked already is defined wherever its link leads. */
  const directoryOf = async (name: string): Promise<string> =>
    (await files.exists(liveOf(name))) ? liveOf(name) : definitionOf(name);
  const realDirectoryOf = async (name: string): Promise<string> =>
    (await files.realPath(liveOf(name))) ?? definitionOf(name);
  /** Some hosts fill the scan directory with copies at boot. Then the definition comes first, and its copy second. */
  const directoriesOf = async (name: string): Promise<[string, ...string[]]> => {
    const [live, definition] = [await realDirectoryOf(name), await files.realPath(definitionOf(name))];
    const isCopy = definition !== undefined && definition !== live && scanner.isPersistent?.(live) === false;
    return isCopy ? [definition, live] : [live];
  };

  const link = async (name: string): Promise<void> => {
    if (!(await files.exists(liveOf(name)))) await files.symlink(definitionOf(name), liveOf(name));
    await scanner.rescan();
  };
  const control = async (verb: 'up' | 'down', name: string): Promise<void> => {
    let askedAt = host.clock.elapsed();
    await until(host, `a supervisor for ${name}`, async () => {
      if ((await scanner.status(liveOf(name))) !== 'unsupervised') return true;
      // A scanner that is still busy with a directory's last supervisor misses a new one in its place.
      if (host.clock.elapsed() - askedAt < RESCAN_MS) return false;
      askedAt = host.clock.elapsed();
      await scanner.rescan();
      return false;
    });
    await processes.change(scanner.command(verb, liveOf(name)));
  };

  return {
    async define(service) {
      const directories = await directoriesOf(service.name);
      const path = `${directories[0]}/run`;
      const existing = await foreignContent(host, path);
      const reason = existing && (objectionTo(existing, service) ?? 'does not prepare the host before each start');
      const scripts = directories.map((one) => ({ path: `${one}/run`, content: runScript(service), mode: 0o755 }));
      return { files: scripts, replaces: reason ? { path, reason } : undefined };
    },
    paths: async (name) => (await directoriesOf(name)).map((directory) => `${directory}/run`),
    async observe(name) {
      const directory = await directoryOf(name);
      const [defined, linked, held] = await Promise.all([
        files.exists(`${directory}/run`),
        isLinked(name),
        directoriesOf(name).then(([definition]) => files.exists(`${definition}/down`)),
      ]);
      const enabled = defined && linked && !held;
      const status = linked ? await scanner.status(directory) : 'unsupervised';
      // Enabled and not yet found by the scanner, it is about to start.
      return { defined, enabled, ...(status === 'unsupervised' ? { up: false, starting: enabled } : status) };
    },
    async enable(name) {
      for (const directory of await directoriesOf(name)) await files.remove(`${directory}/down`);
      await link(name);
    },
    async disable(name) {
      // Some hosts link every definition at boot.
      for (const directory of await files.existing(await directoriesOf(name))) {
        await files.ensure(`${directory}/down`, '', 0o644);
      }
    },
    async up(name) {
      if (!(await isLinked(name))) await files.ensure(`${definitionOf(name)}/down`, '', 0o644);
      await link(name);
      await control('up', name);
    },
    down: (name) => control('down', name),
    async tidy(name) {
      const [definition, copy] = await directoriesOf(name);
      // A definition that was restored stays, disabled.
      if (await files.exists(`${definition}/run`)) {
        if (copy) await files.copy(`${definition}/run`, `${copy}/run`);
        return;
      }
      const isLink = (await files.readLink(liveOf(name))) !== undefined;
      // The scanner restarts a supervisor for as long as it sees the directory, and it skips names with a dot.
      const directory = copy && !isLink ? `${scanner.scanDirectory}/.removed-${name}` : (copy ?? definition);
      if (isLink) await files.remove(liveOf(name));
      else if (copy) {
        await files.remove(directory);
        await files.move(copy, directory);
      }
      // If a supervisor exits before s6-svscan (2.12 to 2.14) has seen its directory go, the scanner keeps a dead entry,
      // and starts no supervisor for the next service that has the same inode.
      await scanner.rescan();
      await host.clock.sleep(SCAN_MS);
      await processes.change(scanner.command('exit', directory), { mayFail: true });
      const hasExited = async (): Promise<boolean> => (await scanner.status(directory)) === 'unsupervised';
      await until(host, `the supervisor of ${name} to exit`, hasExited);
      if (copy) await files.remove(directory);
      for (const leftover of ['supervise', 'event']) await files.remove(`${definition}/${leftover}`);
      // The user's conf stays, and the directory with it.
      if ((await files.list(definition)).every((entry) => entry === 'down')) await files.remove(definition);
      // For a definition that stood in the scan directory itself, and so has gone only now.
      await scanner.rescan();
    },
    settings: async (name) => ({ path: `${await realDirectoryOf(name)}/conf`, variable: 'OPTS' }),
    words: {
      status: (name) => [commandLine(scanner.command('status', liveOf(name)))],
      restart: (name) => [commandLine(scanner.command('restart', liveOf(name)))],
      enable: (name) => [
        commandLine(['rm', '-f', `${definitionOf(name)}/down`]),
        `${commandLine(['test', '-e', liveOf(name)])} || ${commandLine(['ln', '-s', definitionOf(name), liveOf(name)])}`,
        ...[scanner.rescanCommand ?? [], scanner.command('up', liveOf(name))].map(commandLine).filter(Boolean),
      ],
    },
  };
}
