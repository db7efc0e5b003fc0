import { join } from 'node:path';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import * as paths from '../../model/paths.ts';
import type { JournalData, ResetRecord } from '../../state/journal.ts';
import { automaticBackups } from './backups.ts';
import { DEFAULT_CNI_CONF_DIR } from './cni.ts';
import { nodeDirectories } from './inventory.ts';
import { MEMBER_COPY } from './quorum.ts';

export interface ResetOutcome extends ResetRecord {
  networkCleaned: boolean;
  files: JournalData['files'];
}

const MAX_NAMES = 10;

/** One line for a directory's entries, except those that other lines already mention. */
async function contentsOf(
  files: Files,
  directory: string,
  mentioned: (string | undefined)[],
  note = '',
): Promise<string[]> {
  const names = (await files.list(directory)).filter(
    (name) => name !== 'lost+found' && !mentioned.includes(join(directory, name)),
  );
  const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return names.length > 0 ? [`${directory}: ${names.slice(0, MAX_NAMES).join(', ')}${more}${note}`] : [];
}

/** One line for each thing that a reset left on the host or in the cluster. */
export async function listLeftovers({ files, machine }: Host, outcome: ResetOutcome): Promise<string[]> {
  const { nodeName, etcdDataDir = paths.DEFAULT_ETCD_DATA_DIR, networkCleaned } = outcome;
  const { kept } = await automaticBackups(files, outcome);
  const cleared = nodeDirectories(outcome, { withEtcdData: false }).map(({ path }) => path);
  const listed = new Set([...cleared, etcdDataDir, paths.BACKUPS_DIR]);
  const notes: Record<string, string | undefined> = {
    [paths.MANIFESTS_DIR]: '; the next kubelet starts any static pod among them',
    [etcdDataDir]: '; a new control plane needs this directory empty',
  };
  const memberCopies = (await files.list(paths.BACKUPS_DIR))
    .filter((name) => name.startsWith(MEMBER_COPY))
    .map((name) => join(paths.BACKUPS_DIR, name));
  const mentioned = [...listed, paths.KUBERNETES_TMP_DIR, kept, ...memberCopies];
  const contents = await Promise.all([...listed].map((path) => contentsOf(files, path, mentioned, notes[path])));
  const directories = [
    [DEFAULT_CNI_CONF_DIR, 'the CNI configuration'],
    [paths.POD_LOGS_DIR, "pods' logs"],
    [paths.KUBERNETES_TMP_DIR, 'backups of earlier upgrades; --cleanup-tmp-dir removes them'],
    [`${machine.environment.HOME ?? '/root'}/.kube`, 'your own kubeconfig'],
  ] as const;
  const present = await Promise.all(
    directories.map(async ([path, what]) => ((await files.list(path)).length > 0 ? [`${path}: ${what}`] : [])),
  );
  return [
    ...(nodeName ? [`the Node object; on a control plane, run: kubectl delete node ${nodeName}`] : []),
    ...(networkCleaned ? [] : ["Kubernetes' packet rules and CNI links; --cleanup-network removes them"]),
    ...(kept ? [`${kept}: the newest automatic backup, with the cluster's keys and Secrets`] : []),
    ...memberCopies.map((path) => `${path}: the files of an etcd member that was not removed, with its cluster's keys`),
    ...contents.flat(),
    ...present.flat(),
    ...outcome.files.map(({ path, copy }) => `${path}: a setting of --fix${copy ? `; the original is ${copy}` : ''}`),
    'container images',
  ];
}
