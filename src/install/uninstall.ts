// Removes what `install` recorded, and nothing else.
import { dirname } from 'node:path';
import { checksumOf } from '../host/download.ts';
import { listProcesses } from '../host/process-table.ts';
import { removeIfEmpty } from '../init-systems/shared/definitions.ts';
import { refused } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import * as paths from '../model/paths.ts';
import { advice, command } from '../model/remedy.ts';
import type { InstallRecord } from '../state/journal.ts';
import type { NodeState } from '../state/node-state.ts';
import type { InstallContext } from './context.ts';
import { isOwnFile, ownProgram } from './plan.ts';
import { clearStaging } from './programs.ts';
import { CONTAINERD } from './runtime.ts';

export type UninstallContext = InstallContext<InstallRecord>;

export async function refuseIfInUse({ host, input }: UninstallContext, { status }: NodeState): Promise<void> {
  if (status !== 'clean') {
    throw refused('uninstall-in-use', 'This host is a node, or has begun to become one, and needs these programs.', {
      remedies: [command("First, deleting this node's data:", 'nodeboot', 'reset')],
    });
  }
  // Every running container has a shim, Docker's too.
  const shims = (await listProcesses(host.files)).filter(({ name }) => name === 'containerd-shim');
  if (shims.length === 0 || !(input.service ?? input.programs.containerd ?? input.programs.runc)) return;
  throw refused('uninstall-in-use', 'containerd is still running containers.', {
    evidence: [{ source: '/proc', lines: shims.slice(0, 5).map(({ pid }) => `containerd-shim (process ${pid})`) }],
    remedies: [advice('Stop them first. `ctr namespaces list` shows who they belong to.')],
  });
}

/** It stays if it was edited, or is the host's own and only changed by `--fix`. */
async function removeConfig({ host, journal, installed }: UninstallContext): Promise<boolean> {
  const path = paths.CONTAINERD_CONFIG;
  const { sha256, copy } = journal.data.files.find((file) => file.path === path) ?? {};
  const isEdited = (await host.files.exists(path)) && (await checksumOf(host.files, path)) !== sha256;
  return !isEdited && !copy && installed.uninstall(path);
}

export async function removeService(context: UninstallContext): Promise<boolean> {
  const { init, installed, input } = context;
  const { defined, enabled, started } = input.service ?? {};
  const isOwn = (await ownProgram(context, CONTAINERD)) !== undefined;
  const changes = [defined && (await init.remove(CONTAINERD, installed)), isOwn && (await removeConfig(context))];
  if ((await init.state(CONTAINERD)).status === 'absent') return changes.includes(true);
  // A package has taken the place of nodeboot's containerd, and removing nodeboot's files has stopped its service.
  if (defined && input.programs.containerd && !isOwn)
    changes.push(await init.enable(CONTAINERD), await init.start(CONTAINERD));
  if (!defined && enabled) await init.disable?.(CONTAINERD);
  if (!defined) changes.push(enabled, started && (await init.stop(CONTAINERD)));
  return changes.includes(true);
}

export async function removePrograms(context: UninstallContext): Promise<void> {
  const { host, journal, input, report } = context;
  const { files } = host;
  const kept: string[] = [];
  for (const record of Object.values(input.programs)) {
    for (const path of Object.keys(record.files)) {
      if (await isOwnFile(host, record, path)) await files.remove(path);
      else if (await files.lstat(path)) kept.push(path);
    }
  }
  if (kept.length > 0)
    report(
      warningFinding(
        'program-kept',
        `Not removed, since it has changed since nodeboot installed it: ${kept.join(', ')}.`,
      ),
    );
  await clearStaging(context);
  for (const path of [paths.DOWNLOADS_DIR, paths.PREVIOUS_PROGRAMS_DIR]) await files.remove(path);
  for (const directory of input.directories.toSorted().toReversed()) await removeIfEmpty(host, directory);
  if (journal.data.files.length > 0) await journal.record((data) => delete data.install);
  else await journal.delete();
  await removeIfEmpty(host, paths.STATE_DIR);
}

/** containerd's data may hold images and volumes that are not nodeboot's. */
export async function listLeftovers({ host, journal, input }: UninstallContext): Promise<string[]> {
  const hasData = input.programs.containerd && (await host.files.list(paths.CONTAINERD_ROOT)).length > 0;
  const written = journal.data.files.map(({ path }) => path);
  const full = await host.files.existing(input.directories);
  return [
    ...(hasData ? [`${paths.CONTAINERD_ROOT}: containerd's images and other data`] : []),
    ...full
      .filter((path) => ![...full, ...written].some((other) => dirname(other) === path))
      .map((path) => `${path}: files of other programs`),
    ...((await host.files.exists(paths.EDITED_FILES_DIR))
      ? [`${paths.EDITED_FILES_DIR}: copies of nodeboot's service files that were edited by hand`]
      : []),
    ...written.map((path) => `${path}: written by nodeboot`),
  ];
}
