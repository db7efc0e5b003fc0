import { readLocalMember } from '../etcd/local.ts';
import { emptyWalFile } from '../etcd/wal.ts';
import { pollAtMost } from '../host/wait.ts';
import type { NodeContext } from './context.ts';
import { stopContainers } from './loaded-inputs.ts';

/** An etcd that has just created its log writes the first entry within milliseconds. */
const FIRST_ENTRY_MS = 5000;

/**
 * A first member that is killed between creating its log and writing itself into it restarts with no members, and never
 * elects a leader (etcd-io/etcd#12578). Without that log, which holds nothing, it starts again from its flags.
 */
export async function retryEtcdBootstrap(context: NodeContext): Promise<boolean> {
  const { files } = context.host;
  const member = await readLocalMember(files);
  if (member?.initialCluster.length !== 1) return false;
  const path = await emptyWalFile(files, member);
  if (!path) return false;
  const until = async (): Promise<boolean> => !(await emptyWalFile(files, member));
  if (await pollAtMost(context, { what: "etcd's first log entry", timeoutMs: FIRST_ENTRY_MS, until })) return false;

  // An etcd that was only slow must not go on writing to a removed file.
  await stopContainers(context.cri, 'etcd');
  if (await emptyWalFile(files, member)) {
    await files.remove(path);
    // The kubelet may have started it again, on the old log.
    await stopContainers(context.cri, 'etcd');
  }
  await context.watch({ fromNow: true });
  return true;
}
