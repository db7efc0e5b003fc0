import { isMap, isScalar, isSeq, visit, type Document, type Node } from 'yaml';
import { isObject, sameMeaning, type Json } from '../model/json.ts';
import { parseYamlDocument, YAML_LAYOUT } from '../model/yaml.ts';

/** The index of the old item that equals a new one, or else of the one with the same name. */
function predecessorOf(item: Json, old: Json[], isTaken: (index: number) => boolean): number {
  const nameOf = (one: Json): unknown => (isObject(one) ? one['name'] : typeof one === 'string' && one.split('=')[0]);
  const find = (isIt: (one: Json) => boolean): number => old.findIndex((one, index) => !isTaken(index) && isIt(one));
  const same = find((one) => sameMeaning(one, item));
  return same >= 0 ? same : find((one) => !!nameOf(one) && nameOf(one) === nameOf(item));
}

function updateNode(document: Document, node: unknown, old: Json | undefined, value: Json): unknown {
  if (sameMeaning(old, value)) return node;
  if (isMap(node) && isObject(old) && isObject(value)) {
    for (const key of Object.keys(old)) if (value[key] === undefined) node.delete(key);
    for (const [key, item] of Object.entries(value)) {
      if (item !== undefined) node.set(key, updateNode(document, node.get(key, true), old[key], item));
    }
    return node;
  }
  if (isSeq(node) && Array.isArray(old) && Array.isArray(value)) {
    const taken = new Set<number>();
    node.items = value.map((item) => {
      const index = predecessorOf(item, old, (other) => taken.has(other));
      taken.add(index);
      return updateNode(document, node.items[index], old[index], item);
    });
    return node;
  }
  const { comment, commentBefore } = isScalar(node) ? node : { comment: undefined, commentBefore: undefined };
  return Object.assign(document.createNode(value, { aliasDuplicateObjects: false }), { comment, commentBefore });
}

/** Changes a YAML text to this value. Unchanged parts keep their order, formatting and comments. */
export function editYaml(text: string, value: Json): string {
  const document = parseYamlDocument(text);
  // A change under an anchor would also change its aliases, so such a document is rewritten whole.
  let hasAlias = false;
  visit(document, { Alias: () => void (hasAlias = true) });
  const old = hasAlias ? undefined : (document.toJS() as Json);
  document.contents = updateNode(document, document.contents, old, value) as Node;
  return document.toString(YAML_LAYOUT);
}
