import type { ConfigMap } from 'kubernetes-types/core/v1';
import type { ObjectMeta } from 'kubernetes-types/meta/v1';

export const SYSTEM_NAMESPACE = 'kube-system';

/** An API object with all that it takes to create it. */
export type Manifest<Kind = object> = Kind & {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { name: string };
};

export function configMap(name: string, data: Record<string, string>, metadata?: ObjectMeta): Manifest<ConfigMap> {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...metadata, name, namespace: SYSTEM_NAMESPACE }, data };
}
