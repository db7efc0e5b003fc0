// Where the cluster's control planes are, by its own objects.
import type { Node, Pod } from 'kubernetes-types/core/v1';
import type { EndpointSlice } from 'kubernetes-types/discovery/v1';
import { splitHostPort } from '../model/addresses.ts';
import { canonicalName } from '../pki/certificate.ts';
import type { KubeClient } from './client.ts';
import { CONTROL_PLANE_LABEL, NODES, SYSTEM_PODS } from './resources.ts';

export type ReadingApi = Pick<KubeClient, 'get' | 'list'>;

const ENDPOINT_ANNOTATION = 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint';

export function controlPlaneNodes(api: ReadingApi): Promise<Node[]> {
  return api.list<Node>(NODES, { labelSelector: CONTROL_PLANE_LABEL });
}

/** Mirror pods show what the kubelets really run, manual edits included. */
export function apiServerPods(api: ReadingApi): Promise<Pod[]> {
  return api.list<Pod>(SYSTEM_PODS, { labelSelector: 'component=kube-apiserver' });
}

/** As `host:port`. */
export function endpointOf({ metadata }: Pod): string | undefined {
  return metadata?.annotations?.[ENDPOINT_ANNOTATION];
}

export function advertisedAddressOf(pod: Pod): string {
  return canonicalName(splitHostPort(endpointOf(pod) ?? '').host);
}

/** Each API server that runs lists itself here, whether or not it has a Node. */
export async function apiServerAddresses(api: ReadingApi): Promise<string[]> {
  const reference = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', namespace: 'default' };
  const slice = await api.get<EndpointSlice>({ ...reference, name: 'kubernetes' });
  return slice?.endpoints?.flatMap(({ addresses }) => addresses.map(canonicalName)) ?? [];
}

/** Its names too. */
export function addressesOfNode({ status }: Node): string[] {
  return status?.addresses?.map(({ address }) => canonicalName(address)) ?? [];
}

/** The addresses that these Nodes list and these API server pods advertise. */
export function addressesOf(nodes: Node[], pods: Pod[]): string[] {
  return [...nodes.flatMap(addressesOfNode), ...pods.map(advertisedAddressOf)];
}

/** The control-plane Nodes whose API server may be running although it has no mirror pod among `pods`. */
export async function nodesWithoutMirrorPod(api: ReadingApi, pods: Pod[]): Promise<Node[]> {
  const nodes = await controlPlaneNodes(api);
  const withoutPod = nodes.filter(({ metadata }) => !pods.some(({ spec }) => spec?.nodeName === metadata?.name));
  if (withoutPod.length === 0) return [];
  const serving = await apiServerAddresses(api);
  // An API server may advertise an address that its Node does not list.
  const known = addressesOf(nodes, pods);
  if (serving.some((address) => !known.includes(address))) return withoutPod;
  return withoutPod.filter((node) => addressesOfNode(node).some((address) => serving.includes(address)));
}
