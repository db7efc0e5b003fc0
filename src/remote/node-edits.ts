// Changes to Node objects. An annotation records each, so that nodeboot undoes only its own.
import { isDeepStrictEqual } from 'node:util';
import type { Node, Taint } from 'kubernetes-types/core/v1';
import { CONTROL_PLANE_TAINT } from '../config/defaults.ts';
import type { HostEntry } from '../config/schema/hosts.ts';
import { unlessStatus } from '../kube/client.ts';
import { nodeRef } from '../kube/resources.ts';
import { failed } from '../model/failure.ts';
import type { Kubectl } from './kubectl.ts';

const CORDONED = 'nodeboot/cordoned';
const [LABELS, TAINTS] = ['nodeboot/labels', 'nodeboot/taints'];
const ATTEMPTS = 10;

export type NodeEdit = (node: Node) => Node;

function annotated(node: Node, annotations: Record<string, string>): Node {
  const all = Object.entries({ ...node.metadata?.annotations, ...annotations });
  const kept = all.filter(([key, value]) => value !== '' || !(key in annotations));
  return { ...node, metadata: { ...node.metadata, annotations: Object.fromEntries(kept) } };
}

export function isOurCordon(node: Node | undefined): boolean {
  return node?.metadata?.annotations?.[CORDONED] !== undefined;
}

/** A cordon that was there before is somebody else's, and outlasts the run. */
export const cordoned: NodeEdit = (node) =>
  node.spec?.unschedulable
    ? node
    : annotated({ ...node, spec: { ...node.spec, unschedulable: true } }, { [CORDONED]: 'true' });

export const uncordoned: NodeEdit = (node) =>
  isOurCordon(node)
    ? annotated({ ...node, spec: { ...node.spec, unschedulable: undefined } }, { [CORDONED]: '' })
    : node;

function idOf({ key, effect }: Pick<Taint, 'key' | 'effect'>): string {
  return `${key}:${effect}`;
}

/** Sets the entry's labels and taints, and removes those that an earlier version of the entry set. */
export function labelled({ labels = {}, taints, role }: HostEntry): NodeEdit {
  return (node) => {
    const earlier = (annotation: string): string[] => node.metadata?.annotations?.[annotation]?.split(',') ?? [];
    const wanted: Taint[] = (taints ?? []).map(({ key, value, effect }) => ({ key, ...(value && { value }), effect }));
    const replaced = new Set([...earlier(TAINTS), ...wanted.map(idOf)]);
    if (taints && role === 'control-plane') replaced.add(idOf(CONTROL_PLANE_TAINT));
    const present = node.spec?.taints ?? [];
    const isWanted = (taint: Taint): boolean =>
      wanted.some((one) => idOf(one) === idOf(taint) && one.value === taint.value);
    const kept = present.filter((taint) => !replaced.has(idOf(taint)) || isWanted(taint));
    const added = wanted.filter((one) => !kept.some((taint) => idOf(one) === idOf(taint)));
    const others = Object.entries(node.metadata?.labels ?? {}).filter(([key]) => !earlier(LABELS).includes(key));
    return annotated(
      {
        ...node,
        metadata: { ...node.metadata, labels: { ...Object.fromEntries(others), ...labels } },
        spec: { ...node.spec, taints: [...kept, ...added] },
      },
      { [LABELS]: Object.keys(labels).toSorted().join(), [TAINTS]: wanted.map(idOf).toSorted().join() },
    );
  };
}

export function changes(edit: NodeEdit, node: Node): boolean {
  const partsOf = ({
    metadata: { labels = {}, annotations = {} } = {},
    spec: { taints = [], unschedulable } = {},
  }: Node): unknown => [labels, annotations, taints, unschedulable];
  return !isDeepStrictEqual(partsOf(node), partsOf(edit(node)));
}

/** Returns whether it changed the Node. */
export async function editNode(kubectl: Kubectl, name: string, edit: NodeEdit): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const node = await kubectl.get<Node>(nodeRef(name));
    if (!node) throw failed('host-differs', `The cluster has no Node ${name}.`);
    if (!changes(edit, node)) return false;
    const write = kubectl.replace(edit(node));
    if (await (attempt < ATTEMPTS ? unlessStatus(409, write) : write)) return true;
  }
}
