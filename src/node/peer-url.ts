import { nodeEtcdClient } from '../etcd/access.ts';
import { retryingEtcd } from '../etcd/errors.ts';
import { readLocalMember } from '../etcd/local.ts';
import type { Context } from '../host/context.ts';
import { waitFor } from '../host/wait.ts';

/** Allows for a leader election after the member starts. */
const TIMEOUT_MS = 30_000;

/**
 * etcd stores its peer URL in its data, and ignores the flag after its first start. A single member works with an
 * outdated URL, but a second member could not reach it.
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
