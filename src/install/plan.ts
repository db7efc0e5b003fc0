// Decides which programs to install or replace. What the host has from elsewhere is never among them.
import { join } from 'node:path';
import { hasCniBinDirs } from '../../templates/containerd.ts';
import { askRuntime, runtimeName, type RuntimeFacts } from '../cri/process.ts';
import { checksumOf } from '../host/download.ts';
import type { Host } from '../host/host.ts';
import { hostProcessesNamed } from '../init-systems/shared/processes.ts';
import { refused } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { dig, digList, digString } from '../model/json.ts';
import { once } from '../model/once.ts';
import { CNI_BIN_DIR, CNI_BIN_DIRS, CONTAINERD_CONFIG, DOWNLOADS_DIR, PROGRAMS_DIR } from '../model/paths.ts';
import { isOfKubernetes, PROGRAM_FILES, PROGRAM_NAMES, type ProgramName } from '../model/programs.ts';
import { command } from '../model/remedy.ts';
import { tryParseToml } from '../model/toml.ts';
import { compareVersions, versionOf } from '../model/version.ts';
import type { InstalledProgram, NodeJournal } from '../state/journal.ts';
import { bundleSource } from './bundle/read.ts';
import type { InstallContext, InstallInput, InstallRequest, PlannedProgram } from './context.ts';
import { releaseSource } from './releases.ts';

export function installInput({ machine }: Host, { data }: NodeJournal, request: InstallRequest): InstallInput {
  // Trust in one mirror's checksums does not pass to another.
  const recorded = request.mirror === undefined || request.mirror === data.install?.mirror ? data.install : undefined;
  const { mirror: chosen = recorded?.mirror, checksums = recorded?.checksums } = request;
  const mirror = chosen === 'none' ? undefined : chosen;
  const { kubernetesVersion } = request.cluster;
  const { architecture } = machine;
  const source = request.bundle
    ? bundleSource(request.bundle)
    : releaseSource({ kubernetesVersion, architecture, directory: DOWNLOADS_DIR, mirror, checksums });
  return { ...request, mirror, checksums, source, programs: once(planPrograms) };
}

/** Whether the file is one that nodeboot installed, and is unchanged. */
export async function isOwnFile({ files }: Host, record: InstalledProgram | undefined, path: string): Promise<boolean> {
  const checksums = record?.files[path];
  return (
    checksums !== undefined &&
    (await files.lstat(path))?.type === 'file' &&
    checksums.includes(await checksumOf(files, path))
  );
}

/** The program's record, unless the operator has removed all its files, as for a distribution's package. */
export async function ownProgram(
  { host, journal }: InstallContext<unknown>,
  name: ProgramName,
): Promise<InstalledProgram | undefined> {
  const record = journal.data.install?.programs[name];
  const isThere = record && (!record.version || (await host.files.existing(Object.keys(record.files))).length > 0);
  return isThere ? record : undefined;
}

async function hasRuntime({ host, cri }: InstallContext, runtime: RuntimeFacts): Promise<boolean> {
  const isPresent = runtime.status !== undefined || (await hostProcessesNamed(host, 'containerd')).length > 0;
  return (
    isPresent || runtimeName(cri.socket) !== 'containerd' || (await host.processes.find('containerd')) !== undefined
  );
}

/** From a configuration that the host has already, in any of containerd's versions. */
async function configuredDirectories({ files }: Host): Promise<string[] | undefined> {
  const config = tryParseToml((await files.tryRead(CONTAINERD_CONFIG)) ?? '');
  const tables = Object.values(dig(config, 'plugins') ?? {}).map((plugin) => dig(plugin, 'cni'));
  const named = tables.flatMap((cni) => [digString(cni, 'bin_dir') || [], digList(cni, 'bin_dirs').map(String)].flat());
  return named.length > 0 ? named : undefined;
}

/** Where the runtime looks for CNI plugins, or will. */
async function cniDirectories(context: InstallContext, runtime: RuntimeFacts): Promise<string[]> {
  const { host, input } = context;
  const known = runtime.status?.settings.cniBinDirs ?? (await configuredDirectories(host));
  if (known || (await hasRuntime(context, runtime))) return known ?? CNI_BIN_DIRS;
  const searchesAll =
    hasCniBinDirs(versionOf(input.source.versionOf('containerd'))) && !(await host.files.exists(CONTAINERD_CONFIG));
  return searchesAll ? CNI_BIN_DIRS : [CNI_BIN_DIR];
}

async function isPresent(context: InstallContext, runtime: RuntimeFacts, name: ProgramName): Promise<boolean> {
  const { host, cri } = context;
  if (name === 'containerd' && !(await ownProgram(context, name))) return hasRuntime(context, runtime);
  if (name === 'runc') {
    const { status } = runtime;
    if (runtimeName(cri.socket) !== 'containerd' || (status && status.settings.runtimeBinary !== 'runc')) return true;
  }
  const directories = name === 'cni-plugins' ? await cniDirectories(context, runtime) : [''];
  const found = PROGRAM_FILES[name].map(async (file) =>
    (await Promise.all(directories.map((directory) => host.processes.find(join(directory, file))))).some(Boolean),
  );
  return !(await Promise.all(found)).includes(false);
}

/** Kubernetes' programs follow the cluster. The others only move forward. */
async function isDue(
  context: InstallContext,
  record: InstalledProgram,
  { name, version, directory }: PlannedProgram,
): Promise<boolean> {
  if (!record.version) return true;
  const isOther = isOfKubernetes(name)
    ? version !== record.version
    : compareVersions(versionOf(version), versionOf(record.version)) > 0;
  if (!isOther || context.input.occasion === 'node') return false;
  const path = join(directory, name);
  if (name === 'cni-plugins' || (await isOwnFile(context.host, record, path))) return true;
  context.report(
    warningFinding(
      'program-kept',
      `${path} has changed since nodeboot installed it, so it is not replaced by ${version}.`,
    ),
  );
  return false;
}

function refuseOtherVersion({ bundle, cluster: { kubernetesVersion: version } }: InstallRequest): void {
  if (!bundle || bundle.kubernetesVersion === version) return;
  const create = ['nodeboot', 'bundle', 'create', 'FILE', '--kubernetes-version', version];
  throw refused(
    'bundle-mismatch',
    `${bundle.name} is for Kubernetes ${bundle.kubernetesVersion}, but this node needs ${version}.`,
    {
      remedies: [command('On a host with a network:', ...create)],
    },
  );
}

async function planPrograms(context: InstallContext): Promise<PlannedProgram[]> {
  refuseOtherVersion(context.input);
  const runtime = await askRuntime(context.host, context.cri);
  const searched = await cniDirectories(context, runtime);
  // Add-ons put their own plugins there.
  const forPlugins = searched.includes(CNI_BIN_DIR) ? CNI_BIN_DIR : (searched[0] ?? CNI_BIN_DIR);
  const planned = PROGRAM_NAMES.map(async (name) => {
    const record = await ownProgram(context, name);
    const directory = name === 'cni-plugins' ? forPlugins : PROGRAMS_DIR;
    const program = { name, version: context.input.source.versionOf(name), directory };
    const isNeeded = !(await isPresent(context, runtime, name)) || (record && (await isDue(context, record, program)));
    return isNeeded ? [program] : [];
  });
  return (await Promise.all(planned)).flat();
}
