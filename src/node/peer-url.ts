import { etcdOfThisNode } from '../etcd/access.ts';
import { EtcdClient } from '../etcd/client.ts';
import { readLocalMember } from '../etcd/local.ts';
import type { Workplace } from '../host/wait.ts';

/**
 * etcd keeps its peer URL in its data, and ignores the flag after its first start. A lone member works with an old
 * one, but no second member could reach it.
 */
export async function followNewPeerUrl({ host }: Workplace): Promise<boolean> {
  const local = await readLocalMember(host.files);
  let moved = false;
  if (!local) return moved;
  await host.settle(async () => {
    const etcd = new EtcdClient(host, await etcdOfThisNode(host.files));
    const [member, ...others] = await etcd.members();
    if (!member || others.length > 0 || member.peerUrls.includes(local.peerUrl)) return;
    await etcd.update(member, [local.peerUrl]);
    moved = true;
  });
  return moved;
}
