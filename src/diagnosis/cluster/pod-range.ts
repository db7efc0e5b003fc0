// The controller manager gives each Node a part of the pod range, until that is used up.
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { parseSubnets } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { ClusterConfiguration } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from './kubectl.ts';

/** Longer than a busy controller manager takes to give a new Node its range. */
export const ALLOCATION_MS = 10_000;

/** These add-ons hand out pod addresses by themselves, and have network policies of their own kinds. */
const FULL_ADD_ONS = /calico|cilium|weave|ovn|antrea|amazon-k8s-cni|azure/;

export function hasFullAddOn(pods: Pod[]): boolean {
  const images = pods.flatMap(({ spec }) => (spec?.hostNetwork ? spec.containers.map(({ image }) => image) : []));
  return FULL_ADD_ONS.test(images.join()) && !images.join().includes('flannel');
}

export function lacksPodRange(node: Node | undefined, cluster: ClusterConfiguration): boolean {
  const isOff = argumentValue(cluster.controllerManager.extraArgs, 'allocate-node-cidrs') === 'false';
  return !!node && !node.spec?.podCIDR && !!cluster.networking.podSubnet && !isOff;
}

export function explainNoPodRange(name: string, { networking, controllerManager }: ClusterConfiguration): Finding {
  const rooms = parseSubnets(networking.podSubnet).map(({ family, prefix }) => {
    const given = [`node-cidr-mask-size-ipv${family}`, 'node-cidr-mask-size'].map((flag) =>
      argumentValue(controllerManager.extraArgs, flag),
    );
    return 2 ** (Number(given[0] ?? given[1] ?? (family === 4 ? 24 : 64)) - prefix);
  });
  const room = Math.min(...rooms);
  const cause = `The Node ${name} has no podCIDR, so its pod network cannot start. The podSubnet ${networking.podSubnet} has room for ${room === 1 ? 'one node' : `${room} nodes`}: it is used up, or the controller manager does not allocate it.`;
  return errorFinding('node-no-pod-range', cause, {
    remedies: [
      advice('Delete Nodes that are gone. For more nodes, the cluster needs a larger podSubnet.'),
      inspect(...adminKubectl('get', 'nodes', '-o', 'custom-columns=NAME:.metadata.name,RANGE:.spec.podCIDR')),
    ],
  });
}
