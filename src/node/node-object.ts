import type { Node } from 'kubernetes-types/core/v1';
import { wantedLabels } from '../diagnosis/checks/registration.ts';
import { waitFor } from '../host/wait.ts';
import { hasStatus } from '../kube/client.ts';
import { nodeRef } from '../kube/resources.ts';
import { milliseconds } from '../model/duration.ts';
import { holds } from '../model/json.ts';
import { CRI_SOCKET_ANNOTATION, usesInstanceConfig } from '../model/releases.ts';
import type { NodeContext } from './context.ts';

const CONTROL_PLANE_LABELS = {
  'node-role.kubernetes.io/control-plane': '',
  'node.kubernetes.io/exclude-from-external-load-balancers': '',
};

/** Waits for this node's Node, and patches it with the fields that `wanted` returns, retrying on a conflict. */
async function patchNode(context: NodeContext, wanted: (node: Node) => Node): Promise<boolean> {
  const api = await context.api();
  const reference = nodeRef(context.settings.node.name);
  const read = (): Promise<Node | undefined> => api.get<Node>(reference);
  await waitFor(context, {
    what: 'the Node to register',
    timeoutMs: milliseconds(context.settings.timeouts.kubernetesAPICall),
    watch: (await context.watch()).over([]),
    until: async () => (await read()) !== undefined,
  });
  for (;;) {
    const node = (await read()) ?? {};
    const { metadata, spec } = wanted(node);
    // `holds` treats an empty value as absent, and these labels' values are empty.
    const hasLabels = Object.keys(metadata?.labels ?? {}).every((label) => label in (node.metadata?.labels ?? {}));
    if (hasLabels && holds(node, { metadata, spec })) return false;
    try {
      // The patch replaces the whole list of taints, which the node controller also changes, hence resourceVersion.
      await api.patch(reference, { metadata: { ...metadata, resourceVersion: node.metadata?.resourceVersion }, spec });
      return true;
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }
}

/** The kubelet labels only a Node that it creates, and only with the labels that its service passes. */
export async function labelNode(context: NodeContext): Promise<boolean> {
  const labels = await wantedLabels({ ...context, node: context.settings.node });
  return Object.keys(labels).length > 0 && patchNode(context, () => ({ metadata: { labels } }));
}

export async function markControlPlane(context: NodeContext): Promise<boolean> {
  const { taints } = context.settings.node;
  const labels = { ...(await wantedLabels({ ...context, node: context.settings.node })), ...CONTROL_PLANE_LABELS };
  return patchNode(context, ({ spec: { taints: present = [] } = {} }) => {
    const missing = taints.filter((taint) => !present.some((other) => holds(other, taint)));
    const kept = present.filter(
      (other) => !missing.some(({ key, effect }) => key === other.key && effect === other.effect),
    );
    return { metadata: { labels }, spec: { taints: [...kept, ...missing] } };
  });
}

export function annotateNode(context: NodeContext, annotations: Record<string, string>): Promise<boolean> {
  return patchNode(context, () => ({ metadata: { annotations } }));
}

/** Before 1.34, this is where `kubeadm upgrade` and `reset` look for the runtime. */
export async function annotateCriSocket(context: NodeContext): Promise<boolean> {
  const { cluster, node } = context.settings;
  if (usesInstanceConfig(cluster)) return false;
  return annotateNode(context, { [CRI_SOCKET_ANNOTATION]: node.criSocket });
}
