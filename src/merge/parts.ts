// A Kubernetes document as named parts, so that two versions of it are compared and merged by meaning and not by line.
import { isObject, sameMeaning, type Json } from '../model/json.ts';
import { listOf, MERGE_KEYS } from '../patches/merge.ts';

/** Undefined for an absent field. */
export type Value = Json | undefined;

/** A mapping's fields are named by their keys, and a list's items by a name in brackets: `[--audit-log-path]`. */
export type Parts = Map<string, Value>;

export interface Shape {
  split(value: Value): Parts;
  join(parts: Parts): Json;
}

export function isItem(key: string): boolean {
  return key.startsWith('[');
}

/** The kubelet's fields that have a default when left out, and mean none when empty. */
export function isEmptyOnPurpose(key: string | undefined): boolean {
  return key === 'evictionHard' || key === 'enforceNodeAllocatable';
}

export function fieldOf(path: string[]): string {
  return path.map((key, index) => (index === 0 || isItem(key) ? key : `.${key}`)).join('');
}

const mapping: Shape = {
  split: (value) => new Map(Object.entries(isObject(value) ? value : {})),
  join: (parts) => Object.fromEntries(parts),
};

/** A name can repeat, as port 53 does for UDP and TCP. */
function namedList(nameOf: (item: Json) => Value): Shape {
  return {
    split(value) {
      const parts: Parts = new Map();
      for (const item of listOf(value)) {
        const name = nameOf(item);
        const text = typeof name === 'string' ? name : JSON.stringify(name ?? item);
        let key = `[${text}]`;
        for (let count = 2; parts.has(key); count++) key = `[${text}#${count}]`;
        parts.set(key, item);
      }
      return parts;
    },
    join: (parts) => [...parts.values()].map((item) => item ?? null),
  };
}

/** Each part holds all the words of one flag, however often it is given and whether or not with `=`. */
const commandLine: Shape = {
  split(value) {
    const parts: Parts = new Map();
    let awaitingValue: string | undefined;
    for (const word of listOf(value)) {
      const text = typeof word === 'string' ? word : JSON.stringify(word);
      const flag = /^--?[^=]+/.exec(text)?.[0].replaceAll('_', '-');
      const key = `[${flag ?? awaitingValue ?? text}]`;
      parts.set(key, [...listOf(parts.get(key)), word]);
      awaitingValue = text.includes('=') ? undefined : flag;
    }
    return parts;
  },
  join: (parts) => [...parts.values()].flatMap(listOf),
};

/** Repository and tag merge separately, so that an image from a mirror stays there after an upgrade. A digest goes with the tag. */
const image: Shape = {
  split(value) {
    const [, repository, tag] = /^((?:[^@]*\/)?[^:@]*)(.*)$/s.exec(typeof value === 'string' ? value : '') ?? [];
    return new Map(Object.entries({ repository, tag: tag?.replace(/^:/, '') }));
  },
  join(parts) {
    const [repository = '', tag = ''] = ['repository', 'tag'].map((key) => parts.get(key) as string | undefined);
    return tag === '' || tag.startsWith('@') ? repository + tag : `${repository}:${tag}`;
  },
};

/** How to split these values of one field into parts. Undefined if they are compared whole. */
export function shapeOf(key: string | undefined, values: Value[]): Shape | undefined {
  const given = values.filter((value) => value !== undefined && value !== null);
  if (given.length === 0) return undefined;
  if (isEmptyOnPurpose(key) && given.some((one) => sameMeaning(one, {}))) return undefined;
  if (given.every(isObject)) return mapping;
  if (key === 'image' && given.length === values.length && given.every((one) => typeof one === 'string')) return image;
  if (!given.every(Array.isArray)) return undefined;
  if (key === 'command' || key === 'args') return commandLine;
  if (key === 'tolerations') return namedList((item) => (isObject(item) ? (item['key'] ?? '') : item));
  const id = MERGE_KEYS.get(key ?? '');
  return id === undefined ? undefined : namedList((item) => (isObject(item) ? item[id] : item));
}
