// Admission changes pods on their way in. Their errors then speak of settings that nobody wrote.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { LimitRange, Pod } from 'kubernetes-types/core/v1';
import type { KubeClient } from '../../kube/client.ts';
import { attemptRead } from '../../model/read.ts';

/** A sentence on how admission changed the pod's image or pull policy from its controller's template. */
export async function changedPull(api: KubeClient, { metadata, spec }: Pod): Promise<string | undefined> {
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller);
  // The template of any other controller may have changed since.
  if (!owner || !['DaemonSet', 'ReplicaSet', 'Job'].includes(owner.kind)) return undefined;
  const { apiVersion, kind, name } = owner;
  const { value } = await attemptRead(() =>
    api.get<DaemonSet>({ apiVersion, kind, name, namespace: metadata?.namespace }),
  );
  const generation = metadata?.labels?.['pod-template-generation'];
  if (generation && generation !== value?.metadata?.annotations?.['deprecated.daemonset.template.generation']) {
    return undefined;
  }
  for (const { name: container, image, imagePullPolicy } of spec?.containers ?? []) {
    const written = value?.spec?.template.spec?.containers.find((one) => one.name === container);
    if (written && written.image !== image) return `Admission has changed its image from ${written.image}.`;
    if (written && written.imagePullPolicy !== imagePullPolicy) {
      return `Admission, by the AlwaysPullImages plugin or a webhook, has changed its pull policy from ${written.imagePullPolicy} to ${imagePullPolicy}.`;
    }
  }
  return undefined;
}

/** A sentence on the LimitRange that gave a pod the limit which its request exceeds. */
export async function defaultLimit(api: KubeClient, namespace: string, refusal: string): Promise<string | undefined> {
  const resource = /must be less than or equal to (\S+) limit/.exec(refusal)?.[1];
  if (!resource) return undefined;
  const { value = [] } = await attemptRead(() =>
    api.list<LimitRange>({ apiVersion: 'v1', kind: 'LimitRange', namespace }),
  );
  const range = value.find(({ spec }) => spec?.limits.some((limit) => limit.default?.[resource]));
  return range && `A container without a ${resource} limit gets the default of the LimitRange ${range.metadata?.name}.`;
}
