import { nodeEtcdClient } from '../etcd/access.ts';
import { retryingEtcd } from '../etcd/errors.ts';
import { readLocalMember } from '../etcd/local.ts';
import type { Context } from '../host/context.ts';
import { waitFor } from '../host/wait.ts';

/** A member that has just started may have an election to sit out. */
const TIMEOUT_MS = 30_000;

/**
 * etcd keeps its peer URL in its data, and ignores the flag after its first start. A lone member works with an old
 * one, but no second member could reach it.
 */
export async function followNewPeerUrl(context: Context): Promise<boolean> {
  const { host } = context;
  const local = await readLocalMember(host.files);
  let moved = false;
  if (!local) return moved;
  const until = retryingEtcd(async () => {
    const etcd = await nodeEtcdClient(host);
    const [member, ...others] = await etcd.members();
    if (!member || others.length > 0 || member.peerUrls.includes(local.peerUrl)) return true;
    await etcd.update(member, [local.peerUrl]);
    return (moved = true);
  });
  await waitFor(context, { what: "etcd's members", timeoutMs: TIMEOUT_MS, intervalMs: 250, until });
  return moved;
}
