import { CriClient } from '../cri/client.ts';
import { CONTAINER_NAME_LABEL, POD_NAMESPACE_LABEL } from '../cri/types.ts';
import { kubeconfigPath, manifestPath, type StaticPodName } from '../model/paths.ts';
import type { NodeContext } from './context.ts';

/** Read once, at the start. Serving certificates are not among them, since those reload by themselves. */
const KUBECONFIGS: Partial<Record<StaticPodName, string>> = {
  'kube-controller-manager': kubeconfigPath('controller-manager'),
  'kube-scheduler': kubeconfigPath('scheduler'),
};
/** Time to hand over a lease or close a database. The cluster is not in use yet, so nothing needs draining. */
const GRACE_SECONDS = 2;

/**
 * Stops the containers that an earlier attempt started from files which have changed since. They would answer for
 * the new ones, hold their ports, or go on dialling an old address.
 */
export async function stopStaleContainers({ host, settings }: NodeContext, names: StaticPodName[]): Promise<boolean> {
  const cri = new CriClient(host, settings.node.criSocket);
  const stopStale = async (name: StaticPodName): Promise<boolean> => {
    const inputs = await Promise.all(
      [manifestPath(name), KUBECONFIGS[name] ?? []].flat().map((path) => host.files.stat(path)),
    );
    const changedMs = Math.max(...inputs.map((info) => info?.modifiedMs ?? 0));
    const containers = await cri.listContainers({
      labels: { [POD_NAMESPACE_LABEL]: 'kube-system', [CONTAINER_NAME_LABEL]: name },
    });
    const stale = containers.filter(({ state, createdMs }) => state === 'running' && createdMs < changedMs);
    await Promise.all(stale.map(({ id }) => cri.stopContainer(id, GRACE_SECONDS)));
    return stale.length > 0;
  };
  return (await Promise.all(names.map(stopStale))).includes(true);
}
