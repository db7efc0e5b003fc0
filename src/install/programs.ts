// Puts programs in place: all are unpacked beside their destination and tried first, and only then renamed.
import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { assumeKubeletVersion } from '../config/kubelet-version.ts';
import { hasGlibc, packageRemedy } from '../diagnosis/checks/packages.ts';
import { hashing } from '../host/archive.ts';
import { removeIfEmpty } from '../init-systems/shared/definitions.ts';
import { failed, refused } from '../model/failure.ts';
import { CNI_BIN_DIR, DOWNLOADS_DIR, PREVIOUS_PROGRAMS_DIR, PROGRAMS_DIR, STATE_DIR } from '../model/paths.ts';
import { isWithin } from '../model/pod-mounts.ts';
import { isOfKubernetes, PROGRAM_FILES, versionArguments } from '../model/programs.ts';
import { advice } from '../model/remedy.ts';
import { recordInstall, recordNewDirectories, type InstallContext, type PlannedProgram } from './context.ts';
import { isOwnFile } from './plan.ts';

interface Staged extends PlannedProgram {
  /** The checksum of each, by its final path. */
  files: Record<string, string>;
}

/** On the destination's file system, so that moving a file out of it is atomic and needs no space. */
function stagingOf(directory: string): string {
  return join(directory, '.nodeboot-install');
}

export async function downloadPrograms(context: InstallContext): Promise<void> {
  const { host, input } = context;
  const programs = await input.programs(context);
  if (!input.source.fetch || programs.length === 0) return;
  await host.files.makeDirectory(STATE_DIR, 0o700);
  await host.settle(async () => {
    // Kubernetes' programs first, since that is the version which a user may have mistyped.
    for (const { name } of programs.toReversed()) await input.source.fetch?.(context, name);
  });
}

/** A program that is there already stays, unless it is nodeboot's own. */
async function mayWrite({ host, journal }: InstallContext, { name }: PlannedProgram, path: string): Promise<boolean> {
  if (!(await host.files.lstat(path)) || (await isOwnFile(host, journal.data.install?.programs[name], path)))
    return true;
  if (await host.processes.find(path)) return false;
  throw refused('program-kept', `${path} exists, but is not a program that can be run, and is not nodeboot's.`, {
    remedies: [advice('Make it executable, or move it out of the way.')],
  });
}

async function tryProgram({ host }: InstallContext, { name, version }: PlannedProgram, path: string): Promise<void> {
  const argv = [path, ...versionArguments(name)];
  const { status, stdout, stderr } = await host.processes.query(argv);
  // A distribution's build adds a suffix.
  const isVersion = !isOfKubernetes(name) || new RegExp(`${version.replace(/[-+].*/, '')}(?!\\d)`).test(stdout);
  if (status === 0 && isVersion) return;
  const why = status === 0 ? `is not version ${version}` : `does not run on this host (exit status ${status})`;
  throw failed('program-unusable', `The ${name} to install ${why}, so nothing was installed.`, {
    evidence: [
      { source: `${name} ${argv.slice(1).join(' ')}`, lines: `${stdout}${stderr}`.trim().split('\n').slice(-3) },
    ],
    remedies: status !== 0 && !(await hasGlibc(host)) ? [await packageRemedy(host, name)] : [],
  });
}

async function stage(context: InstallContext, program: PlannedProgram): Promise<Staged> {
  const { host, input } = context;
  const { name, directory } = program;
  const files: Staged['files'] = {};
  const seen: string[] = [];
  for await (const { name: file, content } of input.source.files(context, name)) {
    seen.push(file);
    if (!(await mayWrite(context, program, join(directory, file)))) continue;
    context.progress(`unpacking ${file}`);
    const [hash, staged] = [createHash('sha256'), join(stagingOf(directory), file)];
    await host.files.write(staged, hashing(content, hash), 0o755);
    files[join(directory, file)] = hash.digest('hex');
    if (file === name) await tryProgram(context, program, staged);
  }
  const missing = PROGRAM_FILES[name].find((file) => !seen.includes(file));
  if (missing) throw failed('program-unusable', `The archive of ${name} lacks ${missing}, so nothing was installed.`);
  return { ...program, files };
}

/** A dry run downloads and unpacks nothing, and shows the main files as empty ones. */
async function stageAll(context: InstallContext, programs: PlannedProgram[]): Promise<Staged[]> {
  const staged: Staged[] = [];
  await context.host.settle(async () => {
    for (const program of programs) staged.push(await stage(context, program));
  });
  for (const program of programs.slice(staged.length)) {
    const files: Staged['files'] = {};
    for (const file of PROGRAM_FILES[program.name]) {
      if (!(await mayWrite(context, program, join(program.directory, file)))) continue;
      await context.host.files.write(join(stagingOf(program.directory), file), '', 0o755);
      files[join(program.directory, file)] = '';
    }
    staged.push({ ...program, files });
  }
  return staged;
}

async function place(context: InstallContext, staged: Staged[]): Promise<void> {
  const { host } = context;
  const entries = staged.flatMap(({ name, directory, files }) =>
    Object.entries(files).map(([path, checksum]) => ({ name, directory, path, checksum })),
  );
  const replaced = await host.files.existing(entries.map(({ path }) => path));
  await host.settle(async () => {
    for (const path of replaced) await host.files.copy(path, join(PREVIOUS_PROGRAMS_DIR, basename(path)));
  });
  await recordInstall(context, ({ programs }) => {
    for (const { name, path, checksum } of entries) {
      const { files = {} } = programs[name] ?? {};
      programs[name] = { files: { ...files, [path]: [checksum, ...(files[path] ?? [])] } };
    }
  });
  for (const { directory, path } of entries) await host.files.move(join(stagingOf(directory), basename(path)), path);
  await recordInstall(context, ({ programs }) => {
    for (const { name, version, files } of staged) {
      const own = Object.entries(files).map(([path, checksum]): [string, string[]] => [path, [checksum]]);
      programs[name] = { version, files: { ...programs[name]?.files, ...Object.fromEntries(own) } };
    }
  });
}

/** Also what a run that was killed left there. */
export async function clearStaging({ host, journal }: InstallContext<unknown>, more: string[] = []): Promise<void> {
  const recorded = Object.values(journal.data.install?.programs ?? {}).flatMap(({ files }) =>
    Object.keys(files).map(dirname),
  );
  for (const directory of new Set([PROGRAMS_DIR, CNI_BIN_DIR, ...recorded, ...more]))
    await host.files.remove(stagingOf(directory));
}

async function withStaged(
  context: InstallContext,
  programs: PlannedProgram[],
  use: (staged: Staged[]) => Promise<void>,
): Promise<void> {
  const directories = programs.map(({ directory }) => directory);
  await clearStaging(context, directories);
  if (programs.length === 0) return;
  await recordNewDirectories(context, directories);
  try {
    await use(await stageAll(context, programs));
  } finally {
    await clearStaging(context, directories);
    const created = context.journal.data.install?.directories.filter((one) =>
      directories.some((path) => isWithin(path, one)),
    );
    for (const directory of created?.toReversed() ?? []) await removeIfEmpty(context.host, directory);
  }
}

/** Shows that the programs fit on the disk and run, for an upgrade, which installs them only when it cannot go back. */
export async function tryPrograms(context: InstallContext): Promise<void> {
  await withStaged(context, await context.input.programs(context), async () => {});
}

/** Returns what it installed. */
export async function installPrograms(context: InstallContext): Promise<PlannedProgram[]> {
  const { host, input } = context;
  const programs = await input.programs(context);
  await withStaged(context, programs, (staged) => place(context, staged));
  await host.files.remove(DOWNLOADS_DIR);
  const kubelet = programs.find(({ name }) => name === 'kubelet');
  if (kubelet) assumeKubeletVersion(host, kubelet.version);
  return programs;
}
