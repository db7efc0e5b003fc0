import type { ObjectMeta } from 'kubernetes-types/meta/v1';

export interface ApiObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
}

/** All objects of a kind, in one namespace or in all. */
export interface Collection {
  apiVersion: string;
  kind: string;
  namespace?: string;
  /** The kind's plural in URLs, where the server has said it. */
  resource?: string;
}

export interface Reference extends Collection {
  name: string;
  subresource?: string;
}

export const SYSTEM_NAMESPACE = 'kube-system';

export function nodeRef(name: string): Reference {
  return { apiVersion: 'v1', kind: 'Node', name };
}

export function systemRef(kind: string, name: string, apiVersion = 'v1'): Reference {
  return { apiVersion, kind, namespace: SYSTEM_NAMESPACE, name };
}

export function referenceTo({ apiVersion, kind, metadata }: ApiObject): Reference {
  const name = metadata?.name ?? metadata?.generateName;
  if (!apiVersion || !kind || !name) throw new Error('an API object needs an apiVersion, a kind and a name');
  return { apiVersion, kind, namespace: metadata?.namespace, name };
}

function resourceOf(kind: string): string {
  if (kind === 'Endpoints') return 'endpoints';
  return `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
}

export function groupPath(apiVersion: string): string {
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`;
}

export function collectionPath({ apiVersion, kind, namespace, resource = resourceOf(kind) }: Collection): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${groupPath(apiVersion)}${scope}/${resource}`;
}

export function objectPath(reference: Reference): string {
  const { name, subresource } = reference;
  return `${collectionPath(reference)}/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ''}`;
}

export function describeReference({ kind, namespace, name }: Reference): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export const SYSTEM_PODS: Collection = { apiVersion: 'v1', kind: 'Pod', namespace: SYSTEM_NAMESPACE };

export const NODES: Collection = { apiVersion: 'v1', kind: 'Node' };

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';
