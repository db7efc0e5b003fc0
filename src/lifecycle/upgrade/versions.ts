import type { Node } from 'kubernetes-types/core/v1';
import type { KubeClient } from '../../kube/client.ts';
import { apiServerVersions } from '../addons.ts';
import type { ClusterVersions } from './skew.ts';

export async function kubeletVersions(api: KubeClient): Promise<ClusterVersions['kubelets']> {
  const versions = new Map<string, string[]>();
  for await (const { metadata, status } of api.each<Node>({ apiVersion: 'v1', kind: 'Node' })) {
    const version = status?.nodeInfo?.kubeletVersion;
    if (version) versions.set(version, [...(versions.get(version) ?? []), metadata?.name ?? '']);
  }
  return versions;
}

/** `known` are versions of the control plane that the API's pods may not show. */
export async function clusterVersions(api: KubeClient, known: string[]): Promise<ClusterVersions> {
  const [apiServers, kubelets] = await Promise.all([apiServerVersions(api), kubeletVersions(api)]);
  return { controlPlanes: [...known, ...apiServers.values()], kubelets };
}

/** The other control planes that are not at this version. This node's own pod shows in the API only after a while. */
export async function controlPlanesBehind(api: KubeClient, ownName: string, version: string): Promise<string[]> {
  return [...(await apiServerVersions(api))].flatMap(([name, tag]) =>
    name === ownName || tag === version ? [] : name,
  );
}
