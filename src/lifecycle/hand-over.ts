import { CONTROL_PLANE_LABEL, NODES } from '../kube/resources.ts';
import { attemptRead } from '../model/read.ts';
import type { NodeContext } from '../node/context.ts';
import { releaseAddress } from '../node/virtual-address.ts';

/** Call it before this node's API server or etcd restarts. */
export function handOverAddress(context: NodeContext): Promise<void> {
  return releaseAddress(context, async () => {
    const api = await context.api({ as: 'admin', timeoutMs: 0 });
    const { value = [] } = await attemptRead(() => api.list(NODES, { labelSelector: CONTROL_PLANE_LABEL, limit: 2 }));
    return value.length > 1;
  });
}
