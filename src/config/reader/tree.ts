// A document that remembers where each of its values came from. Conversion and flags move and add nodes, so a
// finding about the result still names the line or the flag that the user wrote.
import type { Json } from '../../model/json.ts';

interface Placed {
  /** `cluster.yaml, line 9` or `--pod-network-cidr`. */
  where: string;
  /** The field's name for findings. Set once it has been checked, or earlier where it has moved. */
  field?: string;
  /** It has been reported as wrong, and later steps treat it as absent. */
  rejected?: boolean;
}

export interface Scalar extends Placed {
  type: 'scalar';
  value: null | boolean | number | string;
  /** As written: `1.30` and `0644` are not what their values print as. */
  text: string;
}

export interface List extends Placed {
  type: 'list';
  items: Tree[];
}

export interface Mapping extends Placed {
  type: 'mapping';
  entries: Map<string, Tree>;
}

export type Tree = Scalar | List | Mapping;

/** Dotted, with list positions as numbers: `bootstrapTokens.0.ttl`. */
export type Path = string;

export function scalar(value: Scalar['value'], where: string): Scalar {
  return { type: 'scalar', value, text: String(value), where };
}

export function mapping(entries: Iterable<[string, Tree]>, where: string): Mapping {
  return { type: 'mapping', entries: new Map(entries), where };
}

export function fromJson(value: Json, where: string): Tree {
  if (Array.isArray(value)) return { type: 'list', items: value.map((item) => fromJson(item, where)), where };
  if (value === null || typeof value !== 'object') return scalar(value, where);
  const entries = Object.entries(value).map(([key, item]): [string, Tree] => [key, fromJson(item ?? null, where)]);
  return mapping(entries, where);
}

export function toJson(tree: Tree): Json {
  if (tree.type === 'scalar') return tree.value;
  if (tree.type === 'list') return tree.items.filter((item) => !item.rejected).map(toJson);
  const kept = [...tree.entries].filter(([, item]) => !item.rejected);
  return Object.fromEntries(kept.map(([key, item]) => [key, toJson(item)]));
}

export function isNull(tree: Tree): boolean {
  return tree.type === 'scalar' && tree.value === null;
}

export function textOf(tree: Tree | undefined): string | undefined {
  return tree?.type === 'scalar' && tree.value !== null ? tree.text : undefined;
}

function childOf(tree: Tree, key: string): Tree | undefined {
  if (tree.type === 'list') return tree.items.filter((item) => !item.rejected)[Number(key)];
  return tree.type === 'mapping' ? tree.entries.get(key) : undefined;
}

/** The deepest node on a path, and the keys that are left below it. */
export function nearest(tree: Tree, path: Path): { node: Tree; rest: string[] } {
  const rest = path ? path.split('.') : [];
  let node = tree;
  for (let child; rest[0] !== undefined && !node.rejected && (child = childOf(node, rest[0])); rest.shift()) {
    node = child;
  }
  return { node, rest };
}

export function find(tree: Tree, path: Path): Tree | undefined {
  const { node, rest } = nearest(tree, path);
  return rest.length === 0 ? node : undefined;
}

/** Removes a key and returns what it held. */
export function take(tree: Tree, path: Path): Tree | undefined {
  const keys = path.split('.');
  const node = find(tree, path);
  const parent = find(tree, keys.slice(0, -1).join('.'));
  if (parent?.type === 'mapping') parent.entries.delete(keys.at(-1) ?? '');
  return node;
}

/** Sets a key, making the mappings above it. Under a value of another type it does nothing: that one is reported. */
export function put(tree: Tree, path: Path, node: Tree): void {
  const [key = '', ...below] = path.split('.');
  if (below.length === 0) {
    if (tree.type === 'mapping') tree.entries.set(key, node);
    return;
  }
  let child = childOf(tree, key);
  if (!child || isNull(child)) put(tree, key, (child = mapping([], node.where)));
  put(child, below.join('.'), node);
}
