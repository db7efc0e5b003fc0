// The new data is staged inside etcd's data directory, which may be a mount point, so that the last step is a rename.
import type { Pod } from 'kubernetes-types/core/v1';
import { commandFlags } from '../../../templates/command-line.ts';
import { CriError } from '../../cri/error.ts';
import { removeJobs, runOnce } from '../../cri/run-once.ts';
import { localMemberOf, type LocalMember } from '../../etcd/local.ts';
import type { Owner } from '../../host/disk.ts';
import type { Files } from '../../host/files.ts';
import type { Host } from '../../host/host.ts';
import { failed } from '../../model/failure.ts';
import type { NodeContext } from '../../node/context.ts';
import { unlessPreview } from '../../node/scratch.ts';
import { ARCHIVE_MODE, SNAPSHOT_ENTRY } from '../backup/format.ts';
import { readEntries, type Backup } from '../backup/read.ts';

/** Higher than any revision that a watcher has seen. Earlier ones are marked compacted, so every watcher lists again. */
const REVISION_BUMP = 1_000_000_000;
const OLD_DATA = /^member\.(before-restore-\d{8}T\d{6}Z)(?:\.(\d+))?$/;
/** Few are kept, since each is a whole database on etcd's disk. */
const KEPT_DATABASES = 2;

/** The member that a restore creates. */
export interface RestoredMember extends LocalMember {
  image: string;
  /** Set if etcd does not run as root. */
  owner?: Owner;
}

export function restoredMember(pod: Pod): RestoredMember {
  const { image = '', securityContext } = pod.spec?.containers[0] ?? {};
  const { runAsUser, runAsGroup = 0 } = { ...pod.spec?.securityContext, ...securityContext };
  const owner = runAsUser ? { uid: runAsUser, gid: runAsGroup } : undefined;
  return { ...localMemberOf(pod), image, owner };
}

export function stagingDir({ dataDir }: RestoredMember): string {
  return `${dataDir}/restoring`;
}

/** The preparation that is possible while the kubelet is still running. */
export async function unpackSnapshot(context: NodeContext, backup: Backup, member: RestoredMember): Promise<void> {
  const { host, cri } = context;
  const staging = stagingDir(member);
  // Preflight pulled the configured image, but the manifest may use another.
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

/** Creates a single member's data from the snapshot, next to the existing data. The kubelet must be stopped. */
export async function stageEtcdData(context: NodeContext, member: RestoredMember): Promise<void> {
  const { host, cri } = context;
  const { name, peerUrl, image } = member;
  const staging = stagingDir(member);
  const flags = commandFlags({
    'data-dir': `${staging}/data`,
    name,
    'initial-cluster': `${name}=${peerUrl}`,
    'initial-advertise-peer-urls': peerUrl,
    // A new token gives a new cluster ID, so that an old member is rejected if it starts again.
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
  throw failed('restore-failed', `etcdutl exited with status ${status}: ${lines.at(-1) ?? 'no output'}`, {
    evidence: [{ source: image, lines: lines.slice(-5) }],
  });
}

/** Copies the files, since a separate `--wal-dir` is usually on another disk. */
async function moveWal(host: Host, from: string, to: string): Promise<void> {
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

type OldData = { path: string; isCurrent: boolean; attempt: number };

/** The renamed data directories, oldest first. Those with `suffix` come last, even if the clock was set back. */
async function listOldData(files: Files, { dataDir }: RestoredMember, suffix: string): Promise<OldData[]> {
  const found = (await files.list(dataDir)).flatMap((name) => {
    const [, restore, attempt = 1] = OLD_DATA.exec(name) ?? [];
    const isCurrent = restore === suffix;
    return restore ? { path: `${dataDir}/${name}`, restore, isCurrent, attempt: Number(attempt) } : [];
  });
  return found.toSorted(
    (a, b) => Number(a.isCurrent) - Number(b.isCurrent) || a.restore.localeCompare(b.restore) || a.attempt - b.attempt,
  );
}

/** Renames the existing data with `suffix`, and moves the staged data into its place. etcd must be stopped. */
export async function swapEtcdData(host: Host, member: RestoredMember, suffix: string): Promise<void> {
  const { files } = host;
  const { dataDir, walDir, owner } = member;
  const [present, staged] = [`${dataDir}/member`, `${stagingDir(member)}/data/member`];
  const last = (await listOldData(files, member, suffix)).findLast(({ isCurrent }) => isCurrent);
  const renamed = `${present}.${suffix}${last ? `.${last.attempt + 1}` : ''}`;
  if (owner) await host.settle(() => chownTree(files, staged, owner));
  if (await files.exists(present)) await files.move(present, renamed);
  const hasWalDir = walDir !== undefined && walDir !== `${present}/wal`;
  if (hasWalDir) await moveWal(host, walDir, `${renamed}/wal`);
  await host.settle(() => files.move(staged, present));
  if (hasWalDir) await moveWal(host, `${present}/wal`, walDir);
  await files.remove(stagingDir(member));
}

/** The data directories that any attempt of this restore has renamed. */
export async function oldDataPaths(files: Files, member: RestoredMember, suffix: string): Promise<string[]> {
  return (await listOldData(files, member, suffix)).filter(({ isCurrent }) => isCurrent).map(({ path }) => path);
}

/** Keeps the newest, and the first of this restore, which is the only one with the data from before it began. */
export async function pruneOldData(files: Files, member: RestoredMember, suffix: string): Promise<void> {
  const all = await listOldData(files, member, suffix);
  const first = all.find(({ isCurrent }) => isCurrent);
  for (const one of all.slice(0, -KEPT_DATABASES)) if (one !== first) await files.remove(one.path);
}
