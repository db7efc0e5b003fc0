import { isObject, type Difference } from '../model/json.ts';
import { changes, isUnsetInObject, type IsUnset } from './changes.ts';
import { isItem, shapeOf, type Parts, type Value } from './parts.ts';

export interface Versions {
  /** What was generated from the settings last time. */
  base: Value;
  /** Other candidates for the base, as when kubeadm has written since. A value in one of these is not an edit. */
  otherBases?: Value[];
  /** What is on disk, with the operator's edits. */
  current: Value;
  /** What is generated from the new settings. */
  next: Value;
  /** Resolve each conflict in favour of `next`. */
  overrule?: boolean;
}

export interface Merged {
  value: Value;
  /** Fields that both the operator and the settings changed: `before` is the operator's, and `after` the new one. */
  conflicts: Difference[];
}

/** The present order, with each new part after the one that it follows in `next`. */
function orderOf(current: Parts, next: Parts): string[] {
  const order = [...current.keys()];
  let place = 0;
  for (const key of next.keys()) {
    if (!order.includes(key)) order.splice(place, 0, key);
    place = order.indexOf(key) + 1;
  }
  return order;
}

/** `next` with the operator's edits. Where they conflict, `value` holds the operator's. */
export function mergeThreeWay(versions: Versions, isUnset: IsUnset = isUnsetInObject, path: string[] = []): Merged {
  const { base, otherBases = [], current, next, overrule } = versions;
  const isSame = (one: Value, other: Value): boolean => changes(one, other, isUnset, path).length === 0;
  if (isSame(current, next)) return { value: current, conflicts: [] };

  const key = path.at(-1);
  // Half of a volume or of a probe is of no use, so what one side removed is not merged field by field.
  const isRemoved = isItem(key ?? '') ? !(isObject(current) && isObject(next)) : !current && isObject(next);
  const shape = isRemoved ? undefined : shapeOf(key, [current, next]);
  if (!shape) {
    if ([base, ...otherBases].some((one) => isSame(one, current))) return { value: next, conflicts: [] };
    if (isSame(base, next)) return { value: current, conflicts: [] };
    return overrule
      ? { value: next, conflicts: [] }
      : { value: current, conflicts: changes(current, next, isUnset, path) };
  }

  const [old, present, wanted] = [shape.split(base), shape.split(current), shape.split(next)];
  const others = otherBases.map((one) => shape.split(one));
  const parts: Parts = new Map();
  const conflicts: Difference[] = [];
  for (const part of orderOf(present, wanted)) {
    const merged = mergeThreeWay(
      {
        base: old.get(part),
        otherBases: others.map((one) => one.get(part)),
        current: present.get(part),
        next: wanted.get(part),
        overrule,
      },
      isUnset,
      [...path, part],
    );
    if (merged.value !== undefined) parts.set(part, merged.value);
    conflicts.push(...merged.conflicts);
  }
  return { value: parts.size === 0 && next === undefined ? undefined : shape.join(parts), conflicts };
}
