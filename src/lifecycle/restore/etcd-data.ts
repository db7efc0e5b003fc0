// All of it happens within etcd's directory, which may be a mount point, so that the last step is a rename.
import type { Pod } from 'kubernetes-types/core/v1';
import { commandFlags } from '../../../templates/command-line.ts';
import { CriError } from '../../cri/error.ts';
import { removeJobs, runOnce } from '../../cri/run-once.ts';
import { localMemberOf } from '../../etcd/local.ts';
import type { Owner } from '../../host/disk.ts';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import { failed } from '../../model/failure.ts';
import type { NodeContext } from '../../node/context.ts';
import { unlessPreview } from '../../node/scratch.ts';
import { ARCHIVE_MODE, SNAPSHOT_ENTRY } from '../backup/format.ts';
import { readEntries, type Backup } from '../backup/read.ts';

/** More than any watcher can have seen. With all before it marked compacted, each has to list afresh. */
const REVISION_BUMP = 1_000_000_000;
const SET_ASIDE = /^member\.(before-restore-\d{8}T\d{6}Z)(?:\.(\d+))?$/;
/** Each is a whole database, on etcd's own disk. */
const KEPT_DATABASES = 2;

/** The member that a restore makes. Its directories are the host's. */
export interface RestoredMember {
  name: string;
  peerUrl: string;
  image: string;
  dataDir: string;
  /** Where `--wal-dir` keeps the log apart from the data. */
  walDir?: string;
  /** Where etcd does not run as root. */
  owner?: Owner;
}

export function restoredMember(pod: Pod): RestoredMember {
  const { name, peerUrl, dataDir, walDir } = localMemberOf(pod);
  const { image = '', securityContext } = pod.spec?.containers[0] ?? {};
  const { runAsUser, runAsGroup = 0 } = { ...pod.spec?.securityContext, ...securityContext };
  const owner = runAsUser ? { uid: runAsUser, gid: runAsGroup } : undefined;
  return { name, peerUrl, image, dataDir, walDir, owner };
}

function stagingOf({ dataDir }: RestoredMember): string {
  return `${dataDir}/restoring`;
}

/** All that can be done while the kubelet runs. */
export async function unpackSnapshot(context: NodeContext, backup: Backup, member: RestoredMember): Promise<void> {
  const { host, cri } = context;
  const staging = stagingOf(member);
  // Preflight has pulled the image of the settings, and the manifest may name another.
  if (!(await cri.imageStatus(member.image))) await cri.pullImage(member.image);
  await removeJobs(cri);
  await host.files.makeDirectory(member.dataDir, 0o700);
  await host.files.remove(staging);
  await host.files.makeDirectory(staging, 0o700);
  context.progress('unpacking the snapshot');
  await host.settle(async () => {
    for await (const { chunks } of readEntries(host, backup, [SNAPSHOT_ENTRY])) {
      await host.files.write(`${staging}/snapshot.db`, chunks, ARCHIVE_MODE);
    }
  });
}

/** Makes a lone member's data from the snapshot, beside the data that is there. The kubelet has to be stopped. */
export async function stageEtcdData(context: NodeContext, member: RestoredMember): Promise<void> {
  const { host, cri } = context;
  const { name, peerUrl, image } = member;
  const staging = stagingOf(member);
  const flags = commandFlags({
    'data-dir': `${staging}/data`,
    name,
    'initial-cluster': `${name}=${peerUrl}`,
    'initial-advertise-peer-urls': peerUrl,
    // Another token gives another cluster ID, so that an old member that comes back is turned away.
    'initial-cluster-token': `nodeboot-${host.clock.now()}`,
    'bump-revision': String(REVISION_BUMP),
    'mark-compacted': 'true',
  });
  const restore = ['snapshot', 'restore', `${staging}/snapshot.db`, ...flags];
  const run = (program: string): ReturnType<typeof runOnce> =>
    runOnce(context, cri, { name: program, image, command: [program, ...restore], directories: [staging] }, staging);
  const { status, lines } = await run('etcdutl').catch((error: unknown) => {
    // Some images of etcd 3.5 have only etcdctl, which can still restore there.
    if (error instanceof CriError && /executable file .*not found/.test(error.details)) return run('etcdctl');
    throw error;
  });
  if (status === 0) return;
  throw failed('restore-failed', `etcdutl ended with status ${status}: ${lines.at(-1) ?? 'it said nothing'}`, {
    evidence: [{ source: image, lines: lines.slice(-5) }],
  });
}

export function discardStagedData(files: Files, member: RestoredMember): Promise<boolean> {
  return files.remove(stagingOf(member));
}

/** By copying, since a log is kept apart so as to be on another disk. */
async function moveLog(host: Host, from: string, to: string): Promise<void> {
  const { files } = host;
  const names = (await files.list(from)).filter((name) => name.endsWith('.wal'));
  for (const name of names) {
    const info = await files.stat(`${from}/${name}`);
    const content = await unlessPreview(host, () => files.chunks(`${from}/${name}`));
    await files.makeDirectory(to, 0o700);
    await files.write(`${to}/${name}`, content, info?.mode ?? ARCHIVE_MODE, info?.owner);
  }
  for (const name of names) await files.remove(`${from}/${name}`);
}

async function chownTree(files: Files, path: string, owner: Owner): Promise<void> {
  await files.chown(path, owner);
  for (const name of await files.list(path)) await chownTree(files, `${path}/${name}`, owner);
}

/** Oldest first. Those of the restore that `suffix` names come last, whatever the clock says. */
async function allSetAside(
  files: Files,
  { dataDir }: RestoredMember,
  suffix: string,
): Promise<{ path: string; isCurrent: boolean; attempt: number }[]> {
  const found = (await files.list(dataDir)).flatMap((name) => {
    const [, restore, attempt = 1] = SET_ASIDE.exec(name) ?? [];
    return restore
      ? { path: `${dataDir}/${name}`, restore, isCurrent: restore === suffix, attempt: Number(attempt) }
      : [];
  });
  return found.toSorted(
    (a, b) => Number(a.isCurrent) - Number(b.isCurrent) || a.restore.localeCompare(b.restore) || a.attempt - b.attempt,
  );
}

/** The data that was there gets `suffix` to its name. etcd has to be stopped. */
export async function swapEtcdData(host: Host, member: RestoredMember, suffix: string): Promise<void> {
  const { files } = host;
  const { dataDir, walDir, owner } = member;
  const [present, staged] = [`${dataDir}/member`, `${stagingOf(member)}/data/member`];
  const last = (await allSetAside(files, member, suffix)).findLast(({ isCurrent }) => isCurrent);
  const aside = `${present}.${suffix}${last ? `.${last.attempt + 1}` : ''}`;
  if (owner) await host.settle(() => chownTree(files, staged, owner));
  if (await files.exists(present)) await files.move(present, aside);
  const isLogApart = walDir !== undefined && walDir !== `${present}/wal`;
  if (isLogApart) await moveLog(host, walDir, `${aside}/wal`);
  await host.settle(() => files.move(staged, present));
  if (isLogApart) await moveLog(host, `${present}/wal`, walDir);
  await discardStagedData(files, member);
}

/** Where this restore, in any of its attempts, has put the data that was there. */
export async function dataSetAside(files: Files, member: RestoredMember, suffix: string): Promise<string[]> {
  return (await allSetAside(files, member, suffix)).filter(({ isCurrent }) => isCurrent).map(({ path }) => path);
}

/** Keeps the newest, and the first of this restore, which alone holds the data from before any of its attempts. */
export async function pruneDataSetAside(files: Files, member: RestoredMember, suffix: string): Promise<void> {
  const all = await allSetAside(files, member, suffix);
  const first = all.find(({ isCurrent }) => isCurrent);
  for (const one of all.slice(0, -KEPT_DATABASES)) if (one !== first) await files.remove(one.path);
}
