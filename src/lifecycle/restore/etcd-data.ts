// All of it happens within etcd's directory, which may be a mount point, so that the last step is a rename.
import { commandFlags } from '../../../templates/command-line.ts';
import { imageOf } from '../../../templates/images.ts';
import { etcdPod } from '../../../templates/static-pods/etcd.ts';
import { CriClient } from '../../cri/client.ts';
import { CriError } from '../../cri/error.ts';
import { removeJobs, runOnce } from '../../cri/run-once.ts';
import { localMemberOf } from '../../etcd/local.ts';
import type { Host } from '../../host/host.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { failed } from '../../model/failure.ts';
import type { NodeWork } from '../../node/context.ts';
import { ARCHIVE_MODE } from '../backup/format.ts';
import { snapshotOf, type Backup } from '../backup/read.ts';

/** More than any watcher can have seen. With all before it marked compacted, each has to list afresh. */
const REVISION_BUMP = 1_000_000_000;

function stagingIn(dataDir: string): string {
  return `${dataDir}/restoring`;
}

/** Makes a lone member's data from the snapshot, beside the data that is there. The kubelet has to be stopped. */
export async function stageEtcdData(work: NodeWork<ControlPlaneSettings>, backup: Backup): Promise<void> {
  const { host, settings } = work;
  const { name, peerUrl, dataDir } = localMemberOf(etcdPod(settings));
  const cri = new CriClient(host, settings.node.criSocket);
  const staging = stagingIn(dataDir);
  await removeJobs(cri);
  await host.files.makeDirectory(dataDir, 0o700);
  await host.files.remove(staging);
  await host.files.makeDirectory(staging, 0o700);
  work.progress('unpacking the snapshot');
  await host.settle(() => host.files.write(`${staging}/snapshot.db`, snapshotOf(host.files, backup), ARCHIVE_MODE));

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
  const image = imageOf(settings.cluster, 'etcd');
  const run = (program: string): ReturnType<typeof runOnce> =>
    runOnce(work, cri, { name: program, image, command: [program, ...restore], directories: [staging] }, staging);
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

export function discardStagedData({ files }: Host, dataDir: string): Promise<boolean> {
  return files.remove(stagingIn(dataDir));
}

/** Returns where the data that was there is now. etcd has to be stopped. */
export async function swapEtcdData(host: Host, dataDir: string, suffix: string): Promise<string | undefined> {
  const { files } = host;
  const member = `${dataDir}/member`;
  let aside = `${member}.${suffix}`;
  for (let number = 2; await files.exists(aside); number++) aside = `${member}.${suffix}.${number}`;
  const hadData = await files.exists(member);
  if (hadData) await files.move(member, aside);
  await host.settle(() => files.move(`${stagingIn(dataDir)}/data/member`, member));
  await discardStagedData(host, dataDir);
  return hadData ? aside : undefined;
}
