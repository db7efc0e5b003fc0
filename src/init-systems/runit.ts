import { resolve } from 'node:path';
import { SIGNATURE } from '../../templates/services/paths.ts';
import type { Host } from '../host/host.ts';
import { argumentsOf } from '../host/process-table.ts';
import { invalid } from '../model/failure.ts';
import type { InitAdapter, Supervisor } from './contract.ts';
import { hostProcessesNamed } from './shared/processes.ts';
import { serviceDirectories, type Scanner } from './shared/service-directories.ts';

const XBPS_SETTINGS = '/etc/xbps.d';
const preserveFile = (name: string): string => `${XBPS_SETTINGS}/nodeboot-${name}.conf`;
const SIGALRM_BIT = 1n << 13n;

async function findRunsvdir(host: Host): Promise<{ pid: number; directory: string } | undefined> {
  const [pid] = await hostProcessesNamed(host, 'runsvdir');
  if (pid === undefined) return undefined;
  const words = (await argumentsOf(host.files, pid)).slice(1);
  const directory = words.find((word) => !word.startsWith('-'));
  if (!directory) return undefined;
  const from = await host.files.readLink(`/proc/${pid}/cwd`).catch(() => undefined);
  return { pid, directory: resolve(from ?? '/', directory) };
}

/** Debian's runsvdir scans at once on SIGALRM. The signal would kill any other, which finds a service within 5 s. */
async function rescan(host: Host, pid: number): Promise<void> {
  const caught = /^SigCgt:\s*([0-9a-f]+)/m.exec((await host.files.tryRead(`/proc/${pid}/status`)) ?? '')?.[1];
  if (BigInt(`0x${caught ?? 0}`) & SIGALRM_BIT) await host.processes.signal(pid, 'SIGALRM');
}

async function status(host: Host, directory: string): ReturnType<Scanner['status']> {
  const { stdout } = await host.processes.query(['sv', 'status', directory]);
  // What follows the semicolon is about its logger.
  const [line = ''] = stdout.split(';');
  if (line.includes('access denied')) return { up: undefined };
  if (!/^(run|down|finish):/.test(line)) return 'unsupervised';
  const pid = line.startsWith('run:') ? Number(/\(pid (\d+)\)/.exec(line)?.[1]) : undefined;
  return { up: line.startsWith('down:') ? line.includes('want up') : !line.includes('want down'), pid };
}

export const runit: InitAdapter = {
  name: 'runit',
  isRunning: async (host) => (await findRunsvdir(host)) !== undefined,
  async open(host, { fromSupervisor }) {
    const runsvdir = await findRunsvdir(host);
    if (!runsvdir)
      throw invalid('init-system-not-running', 'The init system is set to runit, but no runsvdir is running.');
    const directories = serviceDirectories(host, {
      scanDirectory: runsvdir.directory,
      // The first is Artix's; Void and Debian use the second.
      definitions: (await host.files.exists('/etc/runit/sv')) ? '/etc/runit/sv' : '/etc/sv',
      rescan: () => rescan(host, runsvdir.pid),
      status: (directory) => status(host, directory),
      command: (verb, directory) => ['sv', verb, directory],
    });
    const define: Supervisor['define'] = async (service, launcher) => {
      const definition = await directories.define(service, launcher);
      if (!(await host.files.exists(XBPS_SETTINGS))) return definition;
      // Void's package has a run script of its own, and each update would put that back.
      const content = [SIGNATURE, ...definition.files.map(({ path }) => `preserve=${path}`), ''].join('\n');
      return {
        ...definition,
        files: [...definition.files, { path: preserveFile(service.name), content, mode: 0o644 }],
      };
    };
    const paths: Supervisor['paths'] = async (name) => [...(await directories.paths(name)), preserveFile(name)];
    return fromSupervisor({ name: 'runit', title: 'runit', ...directories, define, paths });
  },
};
