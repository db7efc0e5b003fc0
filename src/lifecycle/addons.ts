import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Pod } from 'kubernetes-types/core/v1';
import { imageOf } from '../../templates/images.ts';
import type { KubeClient } from '../kube/client.ts';
import { referenceTo, SYSTEM_NAMESPACE, type Collection } from '../kube/resources.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { sameMeaning } from '../model/json.ts';
import { changedIf, skipped, type Outcome } from '../model/outcome.ts';
import { addonObjects, applyAddon, type Addon } from '../node/addons.ts';
import { imageTagIn } from '../node/installed-node.ts';
import type { ChangeWork } from './context.ts';

export const SYSTEM_PODS: Collection = { apiVersion: 'v1', kind: 'Pod', namespace: SYSTEM_NAMESPACE };

/** The version of each control plane's API server, by its node. */
export async function apiServerVersions(api: KubeClient): Promise<Map<string, string>> {
  const pods = await api.list<Pod>(SYSTEM_PODS, { labelSelector: 'component=kube-apiserver,tier=control-plane' });
  return new Map(pods.map((pod) => [pod.spec?.nodeName ?? '', imageTagIn(pod)?.replace('_', '+') ?? '']));
}

/**
 * Gives an addon its new image. Its ConfigMap and all else that an operator may have tuned stay, unless a patch
 * names the workload, which is then made afresh from the patch. An addon that was removed stays removed.
 */
export async function updateAddon(work: ChangeWork<ControlPlaneSettings>, addon: Addon): Promise<Outcome> {
  const { host, settings } = work;
  const api = await work.api();
  const [workload] = (await addonObjects(host, settings, addon)).slice(-1);
  const present = workload && (await api.get<DaemonSet>(referenceTo(workload)));
  if (!workload || !present) return skipped(`${addon} is not installed`);
  const [unpatched] = (await addonObjects(host, { ...settings, patchesDirectory: undefined }, addon)).slice(-1);
  if (!sameMeaning(workload, unpatched)) return changedIf(await applyAddon(api, [workload]));

  const image = imageOf(settings.cluster, addon);
  const container = present.spec?.template.spec?.containers.find(({ name }) => name === addon);
  if (!container) return skipped(`${addon} has no container of that name`);
  if (container.image === image) return changedIf(false);
  await api.patch(
    referenceTo(workload),
    { spec: { template: { spec: { containers: [{ name: addon, image }] } } } },
    'strategic',
  );
  return changedIf(true, image);
}
