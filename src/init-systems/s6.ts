import { dirname } from 'node:path';
import { SERVICES_DIR } from '../../templates/services/paths.ts';
import type { Host } from '../host/host.ts';
import { mountHolding, readMounts } from '../host/mounts.ts';
import { invalid } from '../model/failure.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import { command } from '../model/remedy.ts';
import type { InitAdapter } from './contract.ts';
import { removeIfEmpty } from './shared/definitions.ts';
import { hostProcessesNamed } from './shared/processes.ts';
import { serviceDirectories, type Scanner } from './shared/service-directories.ts';

/** For services where the host has no directory of definitions. */
const OWN_DEFINITIONS = `${SERVICES_DIR}/s6`;
/** What s6-linux-init (upstream's, then Artix's) and s6-overlay copy into the scan directory at boot. */
const BOOT_IMAGES = [
  '/etc/s6-linux-init/current/run-image/service',
  '/etc/s6/current/run-image/service',
  '/etc/services.d',
];
const FLAGS = { up: '-u', down: '-d', restart: '-ru', exit: '-dx' };

async function findScanDirectory(host: Host): Promise<string | undefined> {
  for (const pid of await hostProcessesNamed(host, 's6-svscan')) {
    // Only root may read that link.
    const directory = (await host.files.readLink(`/proc/${pid}/cwd`).catch(() => undefined)) ?? '/run/service';
    if (await host.files.exists(`${directory}/.s6-svscan`)) return directory;
  }
  return undefined;
}

/** A directory whose services start at boot. The scan directory is usually in memory, and filled from elsewhere. */
async function findBootDefinitions(
  { files }: Host,
  scanDirectory: string,
  isPersistent: (path: string) => boolean,
): Promise<string | undefined> {
  if (isPersistent(scanDirectory)) return OWN_DEFINITIONS;
  for (const image of BOOT_IMAGES) if (await files.exists(image)) return image;
  for (const name of await files.list(scanDirectory)) {
    const target = await files.realPath(`${scanDirectory}/${name}`);
    if (target !== undefined && isPersistent(target) && dirname(target) !== OWN_DEFINITIONS) return dirname(target);
  }
  return undefined;
}

async function status(host: Host, directory: string): ReturnType<Scanner['status']> {
  const result = await host.processes.query(['s6-svstat', '-o', 'wantedup,pid', directory]);
  if (result.status !== 0) return /permission denied/i.test(result.stderr) ? { up: undefined } : 'unsupervised';
  const [wanted, pid] = result.stdout.trim().split(' ');
  return { up: wanted === 'true', pid: Number(pid) > 0 ? Number(pid) : undefined };
}

function notAtBoot(name: string, scanDirectory: string): Finding {
  const line = `ln -s ${OWN_DEFINITIONS}/${name} "$0" && s6-svscanctl -a "$0"`;
  const cause = `${scanDirectory} does not survive a reboot, and nodeboot cannot tell what fills it, so the ${name} will not start at boot.`;
  return warningFinding('service-not-at-boot', cause, {
    remedies: [command('Add this line to a script that runs at boot.', 'sh', '-c', line, scanDirectory)],
  });
}

export const s6: InitAdapter = {
  name: 's6',
  isRunning: async (host) => (await findScanDirectory(host)) !== undefined,
  async open(host, { fromSupervisor }) {
    const scanDirectory = await findScanDirectory(host);
    if (!scanDirectory)
      throw invalid('init-system-not-running', 'The init system is set to s6, but no s6-svscan is running.');
    const mounts = await readMounts(host.files).catch(() => []);
    const isPersistent = (path: string): boolean =>
      !path.startsWith('/run/') && mountHolding(mounts, path)?.type !== 'tmpfs';
    const bootDefinitions = await findBootDefinitions(host, scanDirectory, isPersistent).catch(() => undefined);
    const rescanCommand = ['s6-svscanctl', '-a', scanDirectory];
    const directories = serviceDirectories(host, {
      scanDirectory,
      definitions: bootDefinitions ?? OWN_DEFINITIONS,
      isPersistent,
      rescanCommand,
      rescan: () => host.processes.change(rescanCommand),
      status: (directory) => status(host, directory),
      command: (verb, directory) => (verb === 'status' ? ['s6-svstat', directory] : ['s6-svc', FLAGS[verb], directory]),
    });
    return fromSupervisor({
      name: 's6',
      title: 's6',
      ...directories,
      async tidy(name) {
        await directories.tidy?.(name);
        await removeIfEmpty(host, OWN_DEFINITIONS);
      },
      async define(service, launcher) {
        const definition = await directories.define(service, launcher);
        // A service that s6-rc compiled is in memory alone.
        const lasts = bootDefinitions !== undefined && definition.files.some(({ path }) => isPersistent(path));
        return { ...definition, findings: lasts ? [] : [notAtBoot(service.name, scanDirectory)] };
      },
    });
  },
};
