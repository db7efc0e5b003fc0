import { KUBERNETES_TMP_DIR } from '../../model/paths.ts';
import { automaticBackups } from './backups.ts';
import type { ResetContext } from './context.ts';
import { nodeDirectories, ownEntries } from './inventory.ts';
import { hasEtcdData } from './quorum.ts';

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
}

/** The confirmation prompt: what the reset will remove, and the effect on the cluster. */
export async function resetQuestion(
  { host, target, configuration }: ResetContext,
  { removesMember }: { removesMember: boolean },
): Promise<string> {
  const withEtcdData = removesMember || target.leftEtcd !== undefined;
  const found = await Promise.all(
    nodeDirectories(target, { withEtcdData }).map(async (directory) => ({
      ...directory,
      entries: await ownEntries(host.files, directory),
    })),
  );
  const directories = found.filter(({ entries }) => entries.length > 0).map(({ path, holds }) => `${path}: ${holds}`);
  if (configuration.cleanupTmpDir) directories.push(`${KUBERNETES_TMP_DIR}: all its contents`);
  const oldData = found.flatMap(({ entries }) => entries).filter((path) => path.includes('/member.before-restore-'));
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
