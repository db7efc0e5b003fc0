export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value under a chain of keys, or undefined where the chain ends early. */
export function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce<unknown>((current, key) => (isObject(current) ? current[key] : undefined), value);
}

export function digString(value: unknown, ...keys: string[]): string | undefined {
  const found = dig(value, ...keys);
  return typeof found === 'string' ? found : undefined;
}

export function digList(value: unknown, ...keys: string[]): unknown[] {
  const found = dig(value, ...keys);
  return Array.isArray(found) ? found : [];
}

export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A deep copy without the fields that are undefined. */
export function toJson(value: object): JsonObject {
  return JSON.parse(JSON.stringify(value)) as JsonObject;
}

export interface Difference {
  /** Dotted, as in `apiServer.certSANs`. Lists are compared whole. */
  field: string;
  before: unknown;
  after: unknown;
}

/** Where two values differ in meaning. Key order is ignored, and an undefined key is an absent one. */
export function differences(before: unknown, after: unknown, field = ''): Difference[] {
  if (isObject(before) && isObject(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => differences(before[key], after[key], field ? `${field}.${key}` : key));
  }
  const same =
    Array.isArray(before) && Array.isArray(after)
      ? before.length === after.length && before.every((item, index) => sameMeaning(item, after[index]))
      : before === after;
  return same ? [] : [{ field, before, after }];
}

export function sameMeaning(one: unknown, other: unknown): boolean {
  return differences(one, other).length === 0;
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.values(value).every(isEmpty));
}

/** Whether a stored object has all the wanted fields. An API server adds defaults, and drops what is empty. */
export function holds(present: unknown, wanted: unknown): boolean {
  if (wanted === undefined) return true;
  if (present === undefined || present === null) return isEmpty(wanted);
  if (Array.isArray(wanted)) {
    return (
      Array.isArray(present) && present.length === wanted.length && wanted.every((item, at) => holds(present[at], item))
    );
  }
  if (!isObject(wanted)) return present === wanted;
  return isObject(present) && Object.entries(wanted).every(([key, value]) => holds(present[key], value));
}
