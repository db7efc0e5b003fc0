// Applies a CNI add-on's manifests, as `kubectl apply --server-side` does.
import type { APIResource } from 'kubernetes-types/meta/v1';
import { waitFor } from '../../host/wait.ts';
import { ApiError } from '../../kube/api-error.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Reference } from '../../kube/resources.ts';
import type { AddOn, AddOnObject } from '../../model/add-on.ts';
import { Failure } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';

/** Other objects are in these, or are of the kinds that these define. */
const FIRST_KINDS = ['Namespace', 'CustomResourceDefinition'];
/** An operator may have to start before it defines its kinds. */
const NEW_KIND_MS = 120_000;
/** Kubernetes' own groups get no new kinds. */
const BUILT_IN = /^([^.]*|.*\.k8s\.io\/.*)$/;

async function referenceOf(
  context: NodeContext,
  api: KubeClient,
  { object, where }: AddOnObject,
  addOn: AddOn,
): Promise<Reference> {
  const { apiVersion, kind, metadata } = object;
  const look = async (): Promise<APIResource | undefined> =>
    (await api.resourcesOf(apiVersion))?.find((one) => one.kind === kind && !one.name.includes('/'));
  let found = await look();
  const reason = warningFinding('pod-network-manifest', `${where}: the cluster has no kind ${kind} in ${apiVersion}.`, {
    remedies: [
      advice(
        'Use a release of the add-on for this version of Kubernetes, and give the manifest that defines the kind too.',
      ),
    ],
  });
  const mayCome =
    !BUILT_IN.test(apiVersion) || addOn.objects.some((one) => one.object.kind === 'CustomResourceDefinition');
  if (!found) {
    await waitFor(context, {
      what: `the kind ${kind}`,
      timeoutMs: mayCome ? NEW_KIND_MS : 0,
      intervalMs: 250,
      until: async () => (found = await look()) !== undefined || { reason },
    });
  }
  const namespace = found ? (found.namespaced ? (metadata.namespace ?? 'default') : undefined) : metadata.namespace;
  return { apiVersion, kind, name: metadata.name, namespace, resource: found?.name };
}

/** With `force`, it also takes the fields that someone has changed since. */
export async function applyManifests(
  context: NodeContext,
  addOn: AddOn,
  { force }: { force: boolean },
): Promise<boolean> {
  const api = await context.api();
  const isFirst = ({ object }: AddOnObject): boolean => FIRST_KINDS.includes(object.kind);
  const changes: boolean[] = [];
  for (const entry of [...addOn.objects.filter(isFirst), ...addOn.objects.filter((one) => !isFirst(one))]) {
    context.progress(`applying ${entry.object.kind} ${entry.object.metadata.name}`);
    const reference = await referenceOf(context, api, entry, addOn);
    const applying = api.apply(reference, entry.object, { force }).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      const fix =
        error.status === 409 ? 'Put that edit in the manifest, or add --discard-edits.' : 'Correct the manifest.';
      throw new Failure(
        'failed',
        error.findings.map((finding) => ({
          ...finding,
          cause: `${entry.where}: ${finding.cause}`,
          remedies: [advice(fix)],
        })),
      );
    });
    changes.push(await applying);
  }
  return changes.includes(true);
}
