import { CriClient } from '../cri/client.ts';
import type { Context } from '../host/context.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import type { ClusterConfiguration } from '../model/config.ts';
import type { ProgramName } from '../model/programs.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import { installedFiles } from '../state/installed-files.ts';
import type { InstallRecord, NodeJournal } from '../state/journal.ts';
import type { Session } from '../state/session.ts';
import type { Bundle } from './bundle/read.ts';
import type { ProgramSource } from './source.ts';

/** Where the programs come from: a bundle, or else their makers' releases. */
export interface InstallOptions extends Pick<InstallRecord, 'mirror' | 'checksums'> {
  bundle?: Bundle;
}

export interface InstallRequest extends InstallOptions {
  cluster: ClusterConfiguration;
  /** For containerd's service. */
  proxyEnvironment?: Record<string, string>;
  /** A worker gets none of the control plane's images. */
  isWorker?: boolean;
  /** `node` is a host that is set up, where only what is missing is installed. The other two also change versions. */
  occasion: 'set-up' | 'node' | 'upgrade';
  /** From `--init-system`, for `uninstall`. */
  initSystem?: string;
}

export interface PlannedProgram {
  name: ProgramName;
  version: string;
  directory: string;
}

export interface InstallInput extends InstallRequest {
  source: ProgramSource;
  /** What is to be installed or replaced. It is worked out on the first call. */
  programs(this: void, context: InstallContext): Promise<PlannedProgram[]>;
}

/** It needs no node, since `install` also runs before there is one. */
export interface InstallContext<Input = InstallInput> extends Context {
  init: InitSystem;
  journal: NodeJournal;
  installed: InstalledFiles;
  cri: CriClient;
  input: Input;
}

export async function createInstallContext<Input>(
  session: Session,
  journal: NodeJournal,
  criSocket: string,
  input: Input,
): Promise<InstallContext<Input>> {
  const { host, progress, report, waiting } = session;
  const init = await session.initSystem(journal.data.initSystem ?? journal.data.install?.initSystem);
  return {
    host,
    progress,
    report,
    waiting,
    init,
    journal,
    installed: installedFiles(host.files, journal),
    cri: new CriClient(host, criSocket),
    input,
  };
}

/** Changes the journal's record of what is installed, and saves it. */
export function recordInstall(
  { journal, cri, input }: InstallContext,
  change: (record: InstallRecord) => void,
): Promise<void> {
  return journal.record((data) => {
    const record = (data.install ??= { programs: {}, directories: [], images: {} });
    const { mirror, initSystem = record.initSystem } = input;
    // A list has the checksums of one version, and would fail the next.
    const checksums = input.checksums === 'mirror' ? input.checksums : undefined;
    change(Object.assign(record, { mirror, checksums, initSystem, criSocket: `unix://${cri.socket}` }));
  });
}

/** Records those of these directories, and of their parents, that do not exist yet. `uninstall` removes them if empty. */
export async function recordNewDirectories(context: InstallContext, directories: string[]): Promise<void> {
  const withParents = directories.flatMap((path) =>
    [...`${path}/`.matchAll(/(?<=.)\//g)].map(({ index }) => path.slice(0, index)),
  );
  const existing = await context.host.files.existing(withParents);
  const added = withParents.filter((path) => !existing.includes(path));
  if (added.length === 0) return;
  await recordInstall(context, (record) => (record.directories = [...new Set([...record.directories, ...added])]));
}
