import type { Pod } from 'kubernetes-types/core/v1';
import { podFlag } from '../diagnosis/checks/pod-command.ts';
import { etcdOfThisNode, reachEtcd } from '../etcd/access.ts';
import { EtcdClient } from '../etcd/client.ts';
import type { Context } from '../host/context.ts';
import { RETRY_MS } from '../state/current-settings.ts';

/** What this API server has stored in etcd, in all folders or in one, such as `secrets/`. */
export async function* storedObjects(
  context: Context,
  apiServer: Pod,
  { httpEndpoints, folder = '' }: { httpEndpoints?: string[]; folder?: string },
): AsyncGenerator<{ key: string; value: Buffer }> {
  const access = await etcdOfThisNode(context.host.files);
  // The members' own list has only their gRPC addresses.
  const etcd = httpEndpoints?.length
    ? new EtcdClient(context.host, { ...access, endpoints: httpEndpoints })
    : await reachEtcd(context, access, { timeoutMs: RETRY_MS });
  yield* etcd.entries(`/${(podFlag(apiServer, 'etcd-prefix') ?? 'registry').replace(/^\/|\/$/g, '')}/${folder}`);
}
