// Objects that stay Terminating.
import type { Namespace, Pod } from 'kubernetes-types/core/v1';
import type { ApiObject } from '../../kube/resources.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { ClusterView } from './cluster-view.ts';

const MAX_FINDINGS = 10;
/** A pod's deletion time is already the end of its grace period. */
const OVERDUE_MS = 15_000;

export function isOverdue({ host }: Pick<ClusterView, 'host'>, { metadata }: ApiObject): boolean {
  return host.clock.now() - Date.parse(metadata?.deletionTimestamp ?? '') > OVERDUE_MS;
}

export function notDeleted(kind: string, { metadata }: ApiObject, reason?: string): Finding {
  const { namespace, name, finalizers = [] } = metadata ?? {};
  const why = reason ?? `it still has the finalizer ${finalizers.join(', ')}`;
  const fix =
    'Repair what holds it up, or remove what still uses it. Remove a finalizer by hand only if its controller is gone for good.';
  const cause = `The ${kind} ${namespace ? `${namespace}/` : ''}${name} stays Terminating: ${why.replace(/\.$/, '')}.`;
  return warningFinding('object-not-deleted', cause, { remedies: [advice(fix)] });
}

export async function explainNotDeleted(view: ClusterView, pods: Pod[]): Promise<Finding[]> {
  const collection = { apiVersion: 'v1', kind: 'Namespace' };
  const selection = { fieldSelector: 'status.phase=Terminating', limit: MAX_FINDINGS };
  const namespaces = view.scope === 'node' ? [] : await view.api.list<Namespace>(collection, selection);
  const ofNamespaces = namespaces.flatMap((namespace) => {
    const held = (namespace.status?.conditions ?? []).filter(({ status }) => status === 'True');
    const isStuck = held.some(({ type }) => type.endsWith('Failure')) || isOverdue(view, namespace);
    const why = held.map(({ message }) => message).join('; ');
    return isStuck && why ? notDeleted('Namespace', namespace, why) : [];
  });
  const overdue = pods.filter((pod) => isOverdue(view, pod)).slice(0, MAX_FINDINGS);
  const ofPods = overdue.map(async (pod) => {
    const logged = (await view.kubeletError?.(pod))?.lines[0];
    const ofKubelet = logged ?? `the kubelet of ${pod.spec?.nodeName} has not confirmed that it stopped`;
    return notDeleted('pod', pod, pod.metadata?.finalizers?.length ? undefined : ofKubelet);
  });
  return [...ofNamespaces, ...(await Promise.all(ofPods))];
}
