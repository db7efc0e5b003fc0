import type { ResetConfiguration } from '../../config/load-reset.ts';
import { CriClient } from '../../cri/client.ts';
import { backupsOf } from '../../model/maintenance.ts';
import { JOURNAL_FILE, KUBERNETES_TMP_DIR } from '../../model/paths.ts';
import { forgetCluster } from '../../state/journal.ts';
import { lockAndReadState } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import type { ResetContext, ResetOptions } from './context.ts';
import { checkPrivileges, refuseOuterRuntime } from './guards.ts';
import { automaticBackups, nodeDirectories, ownEntries } from './inventory.ts';
import { listLeftovers } from './leftovers.ts';
import { guardEtcd, hasEtcdData } from './quorum.ts';
import { findTarget } from './target.ts';

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
}

/** The confirmation prompt: what the reset will remove, and the effect on the cluster. */
async function resetQuestion({ host, target, configuration }: ResetContext, removesMember: boolean): Promise<string> {
  const withEtcdData = removesMember || target.leftEtcd !== undefined;
  const directories: string[] = [];
  const oldData: string[] = [];
  for (const directory of nodeDirectories(target, { withEtcdData })) {
    const entries = await ownEntries(host.files, directory);
    if (entries.length > 0) directories.push(`${directory.path}: ${directory.holds}`);
    oldData.push(...entries.filter((path) => path.includes('/member.before-restore-')));
  }
  if (configuration.cleanupTmpDir) directories.push(`${KUBERNETES_TMP_DIR}: all its contents`);
  const { removed, kept } = await automaticBackups(host.files, target);
  const isMoved = target.leftEtcd === false && (await hasEtcdData(host, target.etcdDataDir));
  const copied = isMoved ? "moves etcd's data, with the keys and manifests," : 'copies the keys and manifests';
  return [
    ...section("reset removes what this node's components created in:", directories.toSorted()),
    ...section('It removes these automatic backups and copies:', [...removed, ...oldData]),
    ...(kept ? [`It keeps the newest automatic backup, ${kept}.`] : []),
    ...(target.copyDir && (target.leftEtcd === false || !removesMember || target.sparesEtcd)
      ? [`It ${copied} to ${target.copyDir}.`]
      : []),
    ...(target.clusterLivesOn === false
      ? ['This is the last control plane, so resetting it destroys the cluster.']
      : []),
    'Remove all pods, and reset this node?',
  ].join('\n');
}

/** Determines what to remove, runs the safety checks, and asks for confirmation. It locks, but changes nothing. */
export async function prepareReset(
  session: Session,
  given: ResetConfiguration,
  options: ResetOptions,
  runs: string[],
): Promise<ResetContext> {
  const { host, progress, report, waiting } = session;
  const configuration = { ...given, ...(host.isPreview && { ignorePreflightErrors: ['all'] }) };
  const cleansUp = runs.includes('cleanup-node');
  const removesMember = runs.includes('remove-etcd-member') || options.phase === 'preflight';
  // Checked first, since only root can read the node's state.
  if (runs.includes('preflight')) checkPrivileges(session, configuration);

  const { journal, node, status } = await lockAndReadState(session);
  const init = await session.initSystem(journal.data.initSystem);
  const found = { host, progress, report, waiting, init, journal, node, configuration, options, networkLeft: [] };
  const target = await findTarget(found);
  const context = { ...found, target, cri: new CriClient(host, target.criSocket) };
  // These two checks are outside the preflight phase, since that can be skipped.
  await refuseOuterRuntime(host, target.criSocket);
  if (cleansUp || removesMember) await guardEtcd(context, { removesMember });

  if (status === 'resetting') session.say('Resuming an unfinished reset.');
  // As in kubeadm, running a single phase needs no confirmation.
  if (!configuration.force && options.phase === undefined) {
    await session.confirm(cleansUp ? await resetQuestion(context, removesMember) : `Run ${runs.join(', ')}?`);
  }
  return context;
}

/** Clears the journal after `cleanup-node`, and lists the leftovers. */
export async function finishReset(context: ResetContext): Promise<string[]> {
  const { host, journal } = context;
  const backups = backupsOf(journal.data.settings ?? {});
  // What `--fix` changed and `install` added is kept, and so is the record of it.
  if (journal.data.files.length > 0 || journal.data.install) await journal.record(forgetCluster);
  else {
    await journal.delete();
    await host.files.remove(`${JOURNAL_FILE}.damaged`);
  }
  return listLeftovers(context, backups?.directory);
}
