import { CriClient } from '../cri/client.ts';
import { CONTAINER_NAME_LABEL, POD_NAMESPACE_LABEL, type Container } from '../cri/types.ts';
import type { Host } from '../host/host.ts';
import { kubeconfigPath, manifestPath, type StaticPodName } from '../model/paths.ts';
import type { NodeContext } from './context.ts';

/** Read once, at the start. Serving certificates are not among them, since those reload by themselves. */
const KUBECONFIGS: Partial<Record<StaticPodName, string>> = {
  'kube-controller-manager': kubeconfigPath('controller-manager'),
  'kube-scheduler': kubeconfigPath('scheduler'),
};
/** Time to hand over a lease or close a database. The cluster is not in use yet, so nothing needs draining. */
const GRACE_SECONDS = 2;

/** When the files that a component reads only at its start last changed, its manifest aside. */
export async function inputsChangedMs({ files }: Host, name: StaticPodName): Promise<number> {
  const path = KUBECONFIGS[name];
  return (path ? (await files.stat(path))?.modifiedMs : undefined) ?? 0;
}

export async function runningContainers(cri: CriClient, name: StaticPodName): Promise<Container[]> {
  const labels = { [POD_NAMESPACE_LABEL]: 'kube-system', [CONTAINER_NAME_LABEL]: name };
  return (await cri.listContainers({ labels })).filter(({ state }) => state === 'running');
}

/**
 * Stops the containers that an earlier attempt started from files which have changed since. They would answer for
 * the new ones, hold their ports, or go on dialling an old address.
 */
export async function stopStaleContainers({ host, settings }: NodeContext, names: StaticPodName[]): Promise<boolean> {
  const cri = new CriClient(host, settings.node.criSocket);
  const stopStale = async (name: StaticPodName): Promise<boolean> => {
    const manifestMs = (await host.files.stat(manifestPath(name)))?.modifiedMs ?? 0;
    const changedMs = Math.max(manifestMs, await inputsChangedMs(host, name));
    const stale = (await runningContainers(cri, name)).filter(({ createdMs }) => createdMs < changedMs);
    await Promise.all(stale.map(({ id }) => cri.stopContainer(id, GRACE_SECONDS)));
    return stale.length > 0;
  };
  return (await Promise.all(names.map(stopStale))).includes(true);
}
