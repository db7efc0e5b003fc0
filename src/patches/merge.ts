// JSON merge patches and strategic merge patches.
import { isObject, sameMeaning, type Json, type JsonObject } from '../model/json.ts';

/** RFC 7386: mappings merge, null removes, and anything else replaces. */
export function mergePatch(target: Json | undefined, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const merged: JsonObject = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null || value === undefined) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}

/**
 * The lists that a strategic patch merges, with the field that identifies an item. These names are unambiguous within
 * a Pod, a Deployment, a DaemonSet and a KubeletConfiguration. Any other list is replaced whole.
 */
export const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['ephemeralContainers', 'name'],
  ['env', 'name'],
  ['ports', 'containerPort'],
  ['volumes', 'name'],
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['imagePullSecrets', 'name'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
  ['schedulingGates', 'name'],
  ['resourceClaims', 'name'],
  ['ownerReferences', 'uid'],
]);

export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

function directiveOf(item: Json): Json | undefined {
  return isObject(item) ? item['$patch'] : undefined;
}

/**
 * Kubernetes' order for a merged list: the items that the patch names keep the patch's order, the others keep theirs,
 * and an unnamed item precedes a named one only if it did before. So a new item comes first.
 */
function interleave(before: unknown[], named: unknown[], merged: unknown[]): unknown[] {
  const others = merged.filter((id) => !named.includes(id));
  const order: unknown[] = [];
  for (const id of named.filter((candidate) => merged.includes(candidate))) {
    const leads = (other: unknown): boolean => before.includes(other) && before.indexOf(other) < before.indexOf(id);
    while (others.length > 0 && leads(others[0])) order.push(others.shift());
    order.push(id);
  }
  return [...order, ...others];
}

function mergeList(field: string, target: Json[], patch: Json[], order: Json[] | undefined): Json[] {
  const key = MERGE_KEYS.get(field);
  if (key === undefined) return patch;
  if (patch.some((item) => directiveOf(item) === 'replace')) return patch.filter((item) => !directiveOf(item));
  const idOf = (item: Json): unknown => {
    if (isObject(item) && item[key] !== undefined) return item[key];
    throw new Error(`an item of "${field}" has no "${key}", by which that list is merged`);
  };

  let items = target;
  for (const item of patch) {
    // An id can repeat, as port 53 does for UDP and TCP. A patch changes the first, and deletes them all.
    const index = items.findIndex((present) => idOf(present) === idOf(item));
    if (directiveOf(item) === 'delete') items = items.filter((present) => idOf(present) !== idOf(item));
    else if (index >= 0) items = items.with(index, strategicPatch(items[index], item));
    else items = [...items, strategicPatch(undefined, item)];
  }
  const named = (order ?? patch.filter((item) => !directiveOf(item))).map(idOf);
  const ids = interleave(target.map(idOf), [...new Set(named)], [...new Set(items.map(idOf))]);
  return ids.flatMap((id) => items.filter((item) => idOf(item) === id));
}

/** Kubernetes' strategic merge patch, with its `$` directives. */
export function strategicPatch(target: Json | undefined, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const { $patch: directive, $retainKeys: retained, ...fields } = patch;
  if (directive === 'delete') return {};
  if (directive === 'replace') return strategicPatch(undefined, fields);
  if (directive !== undefined) throw new Error(`$patch is ${JSON.stringify(directive)}, but must be replace or delete`);

  const present = Object.entries(isObject(target) ? target : {});
  const merged = Object.fromEntries(present.filter(([key]) => !Array.isArray(retained) || retained.includes(key)));
  for (const [key, value] of Object.entries(fields)) {
    const [, listDirective, field = key] = /^\$(deleteFromPrimitiveList|setElementOrder)\/(.+)/.exec(key) ?? [];
    const order = fields[`$setElementOrder/${field}`];
    if (listDirective === 'deleteFromPrimitiveList') {
      merged[field] = listOf(merged[field]).filter((item) => !listOf(value).some((gone) => sameMeaning(gone, item)));
    } else if (listDirective) {
      if (MERGE_KEYS.has(field) && !(field in fields)) {
        merged[field] = mergeList(field, listOf(merged[field]), [], listOf(order));
      }
    } else if (value === null || value === undefined) delete merged[key];
    else if (Array.isArray(value)) {
      merged[key] = mergeList(key, listOf(merged[key]), value, Array.isArray(order) ? order : undefined);
    } else merged[key] = strategicPatch(merged[key], value);
  }
  return merged;
}
