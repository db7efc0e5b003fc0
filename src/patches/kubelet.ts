// What a patch puts into the kubelet's configuration gets the checks of a KubeletConfiguration in a file. What was
// there before is not judged, since the cluster may have stored it.
import { conform } from '../config/conform.ts';
import { Document } from '../config/document.ts';
import { parseTrees } from '../config/reader/parse.ts';
import { find, fromJson, mapping, textOf, toJson, type Mapping, type Tree } from '../config/reader/tree.ts';
import { Report } from '../config/report.ts';
import { KINDS } from '../config/schema/kinds.ts';
import { isObject, sameMeaning, type Json, type JsonObject } from '../model/json.ts';
import { mergePatch } from './merge.ts';
import type { Patch } from './read.ts';

const KIND = 'KubeletConfiguration';

export interface KubeletCheck {
  report: Report;
  version?: string;
}

/** Finds the line of a patch that sets the value under these keys. */
function placesIn({ path, type, text, linesBefore }: Patch): (keys: string[]) => string {
  const trees = parseTrees({ name: path, text: '\n'.repeat(linesBefore) + text }, new Report());
  return (keys) => {
    if (type === 'json') {
      const pointer = `/${keys.join('/')}/`;
      const isFor = (target: string): boolean => pointer.startsWith(target) || target.startsWith(pointer);
      return trees.findLast((operation) => isFor(`${textOf(find(operation, 'path'))}/`))?.where ?? path;
    }
    const below = (tree: Tree | undefined, key: string): Tree | undefined =>
      (tree?.type === 'mapping' && tree.entries.get(key)) || tree;
    return keys.reduce(below, trees[0])?.where ?? path;
  };
}

/** Splits `after` into what `before` has too, and what the patch set. */
function split(
  before: JsonObject,
  after: JsonObject,
  placeOf: (keys: string[]) => string,
  keys: string[] = [],
): { kept: JsonObject; set: Mapping } {
  const kept: JsonObject = {};
  const set = mapping([], placeOf(keys));
  for (const [key, value = null] of Object.entries(after)) {
    const old = before[key];
    if (sameMeaning(old, value)) kept[key] = value;
    else if (isObject(value)) {
      const inner = split(isObject(old) ? old : {}, value, placeOf, [...keys, key]);
      if (isObject(old)) kept[key] = inner.kept;
      // A patch that only removes a field sets nothing.
      if (!isObject(old) || inner.set.entries.size > 0) set.entries.set(key, inner.set);
    } else set.entries.set(key, fromJson(value, placeOf([...keys, key])));
  }
  return { kept, set };
}

/** Reports the patch's mistakes, and returns `after` with each key in its right case. */
export function conformKubeletPatch(patch: Patch, before: Json, after: Json, check?: KubeletCheck): Json {
  if (!isObject(before) || !isObject(after)) return after;
  const { kept, set } = split(before, after, placesIn(patch));
  const written = toJson(set);
  conform(new Document(KIND, KINDS[KIND].apiVersion, set, check?.report ?? new Report()), check?.version);
  return sameMeaning(toJson(set), written) ? after : mergePatch(kept, toJson(set));
}
