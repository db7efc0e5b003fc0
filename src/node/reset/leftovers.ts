import { join } from 'node:path';
import * as paths from '../../model/paths.ts';
import type { ResetContext } from './context.ts';
import { automaticBackups, nodeDirectories } from './inventory.ts';
import { MEMBER_COPY } from './quorum.ts';

const MAX_NAMES = 10;

/** One line for each thing that a reset left on the host or in the cluster. */
export async function listLeftovers(
  { host, journal, target, options, networkLeft }: ResetContext,
  backupsDir?: string,
): Promise<string[]> {
  const { files, machine } = host;
  const { nodeName, etcdDataDir = paths.DEFAULT_ETCD_DATA_DIR } = target;
  const { install } = journal.data;
  const { kept } = await automaticBackups(files, target);
  const cleared = nodeDirectories(target, { withEtcdData: false }).map(({ path }) => path);
  const listed = new Set([...cleared, etcdDataDir, paths.BACKUPS_DIR]);
  const notes: Record<string, string | undefined> = {
    [paths.MANIFESTS_DIR]: '; the next kubelet starts any static pod among them',
    [etcdDataDir]: '; a new control plane needs this directory empty',
  };
  const memberCopies = (await files.list(paths.BACKUPS_DIR))
    .filter((name) => name.startsWith(MEMBER_COPY))
    .map((name) => join(paths.BACKUPS_DIR, name));
  const mentioned = [...listed, paths.KUBERNETES_TMP_DIR, kept, ...memberCopies];
  // One line for a directory's entries, except those that other lines already mention.
  const contentsOf = async (directory: string): Promise<string[]> => {
    const names = (await files.list(directory)).filter(
      (name) => name !== 'lost+found' && !mentioned.includes(join(directory, name)),
    );
    const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
    const line = `${directory}: ${names.slice(0, MAX_NAMES).join(', ')}${more}${notes[directory] ?? ''}`;
    return names.length > 0 ? [line] : [];
  };
  const contents = await Promise.all([...listed].map(contentsOf));
  const directories = [
    [paths.CNI_CONF_DIR, 'the CNI configuration'],
    [paths.EDITED_FILES_DIR, "copies of nodeboot's service files that were edited by hand"],
    ...(backupsDir ? [[backupsDir, "scheduled backups, with the cluster's keys and Secrets"] as const] : []),
    [paths.POD_LOGS_DIR, "pods' logs"],
    [paths.KUBERNETES_TMP_DIR, 'backups of earlier upgrades; --cleanup-tmp-dir removes them'],
    [`${machine.environment.HOME ?? '/root'}/.kube`, 'your own kubeconfig'],
  ] as const;
  const present = await Promise.all(
    directories.map(async ([path, what]) => ((await files.list(path)).length > 0 ? [`${path}: ${what}`] : [])),
  );
  return [
    ...(nodeName ? [`the Node object; on a control plane, run: kubectl delete node ${nodeName}`] : []),
    ...(options.cleanupNetwork
      ? networkLeft
      : ["Kubernetes' packet rules and CNI links; --cleanup-network removes them"]),
    ...(kept ? [`${kept}: the newest automatic backup, with the cluster's keys and Secrets`] : []),
    ...memberCopies.map((path) => `${path}: the files of an etcd member that was not removed, with its cluster's keys`),
    ...contents.flat(),
    ...present.flat(),
    ...(install ? ['what nodeboot installed; `nodeboot uninstall` removes it'] : []),
    ...journal.data.files
      .filter(({ path }) => !(install?.service?.defined && path.includes('containerd')))
      .map(({ path, copy }) => `${path}: written by nodeboot${copy ? `; the original is ${copy}` : ''}`),
    'container images',
  ];
}
