import type { Pod } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { STATIC_PODS } from '../../model/paths.ts';
import { staticPod } from '../static-pod.ts';

/** The static pods that `init` or `join` would write, patches included. */
export async function plannedPods(host: Host, settings: NodeSettings): Promise<Pod[]> {
  if (!isControlPlane(settings)) return [];
  const names = STATIC_PODS.filter((name) => name !== 'etcd' || settings.cluster.etcd.local);
  return Promise.all(names.map((name) => staticPod({ host, settings }, name)));
}
