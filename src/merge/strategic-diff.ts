import { isObject, type Json, type JsonObject } from '../model/json.ts';
import { MERGE_KEYS } from '../patches/merge.ts';
import { changes, isUnsetInObject, type IsUnset } from './changes.ts';
import { shapeOf, type Parts, type Value } from './parts.ts';

function listPatch(key: string, id: string, from: Value, to: Value, isUnset: IsUnset): Json[] {
  const shape = shapeOf(key, [from, to]);
  const partsOf = (value: Value): Parts => shape?.split(value) ?? new Map<string, Value>();
  const [before, after] = [partsOf(from), partsOf(to)];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((name): Json[] => {
    const [was, is] = [before.get(name), after.get(name)];
    if (!isObject(is)) return isObject(was) ? [{ [id]: was[id], $patch: 'delete' }] : [];
    const patch = isObject(was) ? strategicDiff(was, is, isUnset) : is;
    return Object.keys(patch).length > 0 ? [{ [id]: is[id], ...patch }] : [];
  });
}

/**
 * The strategic merge patch that leads from one document to the other. Arguments can only be removed from a `command`,
 * since a patch that added one would have to repeat the whole list, this node's addresses included.
 */
export function strategicDiff(from: JsonObject, to: JsonObject, isUnset = isUnsetInObject): JsonObject {
  const entries = [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key): [string, Json][] => {
    const [was, is, id] = [from[key], to[key], MERGE_KEYS.get(key)];
    const changed = changes(was, is, isUnset, [key]);
    if (changed.length === 0) return [];
    if (key === 'command' && Array.isArray(was) && Array.isArray(is)) {
      const gone = new Set(changed.flatMap((one) => (one.after === undefined ? one.field : [])));
      const words = was.filter((word) => typeof word === 'string' && gone.has(`command[${word.split('=')[0]}]`));
      return words.length > 0 ? [['$deleteFromPrimitiveList/command', words]] : [];
    }
    if (is === undefined || is === null) return [[key, null]];
    const unlessEmpty = (patch: Json[] | JsonObject): [string, Json][] =>
      Object.keys(patch).length > 0 ? [[key, patch]] : [];
    if (id && Array.isArray(is)) return unlessEmpty(listPatch(key, id, was, is, isUnset));
    if (!isObject(is)) return [[key, is]];
    return unlessEmpty(strategicDiff(isObject(was) ? was : {}, is, (value, path) => isUnset(value, [key, ...path])));
  });
  return Object.fromEntries(entries);
}
