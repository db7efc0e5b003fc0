// Whether this control plane can do what its settings ask of `nodeboot maintain`.
import { dirname } from 'node:path';
import type { Host } from '../../host/host.ts';
import type { ClusterSettings } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { backupsOf, maintainIntervalMs } from '../../model/maintenance.ts';
import { COPIES_DIR, PROGRAM_LINK } from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import { advice } from '../../model/remedy.ts';

const WRITABLE_BY_ALL = 0o002;

/** The words that start nodeboot later. The next `cluster apply` replaces its copy, and keeps the link to it. */
export async function lastingProgram({ files, machine: { self } }: Host): Promise<string[]> {
  const isCopy = async (path: string): Promise<boolean> => isWithin((await files.realPath(path)) ?? path, COPIES_DIR);
  const hasLink = !(await files.exists(PROGRAM_LINK)) || (await isCopy(PROGRAM_LINK));
  return hasLink && (await isCopy(self.at(-1) ?? '')) ? [PROGRAM_LINK] : self;
}

/** The file, or a directory above it, that another user than root can change. */
async function unprotected({ files }: Host, program: string): Promise<string | undefined> {
  for (const start of new Set([program, (await files.realPath(program)) ?? program])) {
    for (let path = start; path !== dirname(path); path = dirname(path)) {
      const info = await files.stat(path);
      if (info && (info.owner.uid !== 0 || info.mode & WRITABLE_BY_ALL)) return path;
    }
  }
  return undefined;
}

async function checkProgram(host: Host, program: string): Promise<Finding[]> {
  const path = await unprotected(host, program);
  if (!path) return [];
  const cause = `The schedule would run ${program} as root, and other users can change ${path}.`;
  const remedies = [advice('Install it where only root can, such as in /usr/local/bin, and run it from there.')];
  return [errorFinding('maintenance-unusable', cause, { remedies, check: 'ScheduledProgram' })];
}

async function checkBackups(host: Host, settings: ClusterSettings): Promise<Finding[]> {
  const { directory, command: [program] = [] } = backupsOf(settings) ?? {};
  if (!directory) return [];
  const unusable = (cause: string, fix: string): Finding[] => [
    errorFinding('maintenance-unusable', cause, { remedies: [advice(fix)], check: 'Backups' }),
  ];
  if (settings.cluster.etcd.external)
    return unusable(
      'etcd is external, so backups would not have its data.',
      'Remove backups, and back etcd up itself.',
    );
  if (((await host.files.stat(directory))?.type ?? 'directory') !== 'directory')
    return unusable(`backups.directory is ${directory}, which is not a directory.`, 'Choose another.');
  if (program === undefined) return [];
  const path = program.includes('/') && !program.startsWith('/') ? undefined : await host.processes.find(program);
  return path
    ? checkProgram(host, path)
    : unusable(
        `backups.command runs ${program}, which is no program on this host.`,
        'Install it, or give its full path.',
      );
}

export async function checkMaintenance(host: Host, settings: ClusterSettings): Promise<Finding[]> {
  if (maintainIntervalMs(settings) === undefined) return [];
  const programs = (await lastingProgram(host)).map((program) => checkProgram(host, program));
  return (await Promise.all([...programs, checkBackups(host, settings)])).flat();
}
