import { isObject, type Difference } from '../model/json.ts';
import { changes, isUnsetInObject, type IsUnset } from './changes.ts';
import { isItem, shapeOf, type Parts, type Value } from './parts.ts';

export interface Versions {
  /** What was generated from the settings last time. */
  base: Value;
  /** Other candidates for the base, as when kubeadm has written since. A value in one of these is not an edit. */
  otherBases?: Value[];
  /** What is on disk, with the manual edits. */
  current: Value;
  /** What is generated from the new settings. */
  next: Value;
  /** Resolve each conflict in favour of `next`. */
  preferNext?: boolean;
}

export interface Merged {
  value: Value;
  /** Fields changed both by hand and by the settings. `before` is the edited value, and `after` the new one. */
  conflicts: Difference[];
}

/** The current order, with each new part placed after the one that it follows in `next`. */
function orderOf(current: Parts, next: Parts): string[] {
  const order = [...current.keys()];
  let place = 0;
  for (const key of next.keys()) {
    if (!order.includes(key)) order.splice(place, 0, key);
    place = order.indexOf(key) + 1;
  }
  return order;
}

/** `next` with the manual edits. In a conflict, `value` keeps the edited value. */
export function mergeThreeWay(versions: Versions, isUnset: IsUnset = isUnsetInObject, path: string[] = []): Merged {
  const { base, otherBases = [], current, next, preferNext } = versions;
  const isSame = (one: Value, other: Value): boolean => changes(one, other, isUnset, path).length === 0;
  if (isSame(current, next)) return { value: current, conflicts: [] };

  const key = path.at(-1);
  // A partial volume or probe is invalid, so an item that one side removed is not merged field by field.
  const isRemoved = isItem(key ?? '') ? !(isObject(current) && isObject(next)) : !current && isObject(next);
  const shape = isRemoved ? undefined : shapeOf(key, [current, next]);
  if (!shape) {
    if ([base, ...otherBases].some((one) => isSame(one, current))) return { value: next, conflicts: [] };
    if (isSame(base, next)) return { value: current, conflicts: [] };
    if (preferNext) return { value: next, conflicts: [] };
    return { value: current, conflicts: changes(current, next, isUnset, path) };
  }

  const [old, present, wanted] = [shape.split(base), shape.split(current), shape.split(next)];
  const others = otherBases.map((one) => shape.split(one));
  const parts: Parts = new Map();
  const conflicts: Difference[] = [];
  for (const part of orderOf(present, wanted)) {
    const bases = { base: old.get(part), otherBases: others.map((one) => one.get(part)) };
    const inner = { ...bases, current: present.get(part), next: wanted.get(part), preferNext };
    const merged = mergeThreeWay(inner, isUnset, [...path, part]);
    if (merged.value !== undefined) parts.set(part, merged.value);
    conflicts.push(...merged.conflicts);
  }
  return { value: parts.size === 0 && next === undefined ? undefined : shape.join(parts), conflicts };
}
