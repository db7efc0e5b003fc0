// The controller manager gives each Node a part of the pod range, until that is used up.
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { parseSubnets } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { ClusterConfiguration } from '../../model/config.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from './kubectl.ts';

/** Longer than a busy controller manager takes to give a new Node its range. */
export const ALLOCATION_MS = 10_000;

/** These add-ons hand out pod addresses by themselves, and have network policies of their own kinds. */
const FULL_ADD_ONS = /calico|cilium|weave|ovn|antrea|amazon-k8s-cni|azure/;

function hostNetworkImages(pods: Pod[]): string {
  return pods.flatMap(({ spec }) => (spec?.hostNetwork ? spec.containers.map(({ image }) => image) : [])).join();
}

export function hasFullAddOn(pods: Pod[]): boolean {
  const images = hostNetworkImages(pods);
  return FULL_ADD_ONS.test(images) && !images.includes('flannel');
}

export function lacksPodRange(node: Node, cluster: ClusterConfiguration): boolean {
  const isOff = argumentValue(cluster.controllerManager.extraArgs, 'allocate-node-cidrs') === 'false';
  return !node.spec?.podCIDR && !!cluster.networking.podSubnet && !isOff;
}

/** `pods` are that Node's. Undefined if its add-on needs no range, and a warning while no add-on is installed. */
export function explainNoPodRange(
  node: Node,
  { networking, controllerManager }: ClusterConfiguration,
  pods: Pod[],
): Finding | undefined {
  if (hasFullAddOn(pods)) return undefined;
  const isReady = node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  const hasAddOn = isReady || /flannel|kube-router|kindnet/.test(hostNetworkImages(pods));
  const rooms = parseSubnets(networking.podSubnet).map(({ family, prefix }) => {
    const given = [`node-cidr-mask-size-ipv${family}`, 'node-cidr-mask-size'].map((flag) =>
      argumentValue(controllerManager.extraArgs, flag),
    );
    return 2 ** (Number(given[0] ?? given[1] ?? (family === 4 ? 24 : 64)) - prefix);
  });
  const room = Math.min(...rooms);
  const cause = `The Node ${node.metadata?.name} has no podCIDR, which Flannel and most other simple pod networks need. The podSubnet ${networking.podSubnet} has room for ${room === 1 ? 'one node' : `${room} nodes`}: it is used up, or the controller manager is restarting, is down or does not allocate it.`;
  return (hasAddOn ? errorFinding : warningFinding)('node-no-pod-range', cause, {
    remedies: [
      advice(
        'If the cluster has fewer Nodes than that, check the controller manager. A new leader takes up to a minute.',
      ),
      advice('Otherwise delete Nodes that are gone. For more nodes, the cluster needs a larger podSubnet.'),
      inspect(...adminKubectl('get', 'nodes', '-o', 'custom-columns=NAME:.metadata.name,RANGE:.spec.podCIDR')),
    ],
  });
}
