// Kubernetes' JSONPath templates: text, and in braces a path, a quoted string, or `range PATH` up to `end`.
import { query, type JsonValue } from 'jsonpath-rfc9535';
import { isObject } from '../model/json.ts';

type Part = { text: string } | { path: string; body?: Part[] };

const PART = /([^{]+)|\{((?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^}"'])*)\}|(\{)/gs;

function pathOf(action: string): string {
  // Inside a range, both `$` and `@` are the current element.
  const path = `$${action.replace(/^[$@]/, '').replace(/^\.$|(?<!\.)\.(?=\[)/g, '')}`;
  query({}, path);
  return path;
}

function partOf(action: string): Part {
  if (/^".*"$/s.test(action)) return { text: String(JSON.parse(action)) };
  if (/^'.*'$/s.test(action)) return partOf(`"${action.slice(1, -1).replaceAll('"', '\\"')}"`);
  return { path: pathOf(action) };
}

function parse(template: string): Part[] {
  const open: Part[][] = [[]];
  for (const [, text, typed = '', unclosed] of template.matchAll(PART)) {
    const action = typed.trim();
    const range = /^range\s+(.*)/s.exec(action)?.[1];
    if (unclosed) throw new Error('a { is not closed');
    if (action === 'end' && open.length === 1) throw new Error('an {end} has no {range}');
    if (action === 'end') open.pop();
    else if (range === undefined) open.at(-1)?.push(text === undefined ? partOf(action) : { text });
    else {
      const body: Part[] = [];
      open.at(-1)?.push({ path: pathOf(range), body });
      open.push(body);
    }
  }
  if (open.length > 1) throw new Error('a {range} has no {end}');
  return open.flat();
}

/** RFC 9535 skips or clips what Kubernetes refuses. */
function checkIndexes(list: JsonValue, step: string): void {
  if (list === null) return;
  if (!Array.isArray(list)) throw new Error(`${step} is applied to what is not a list`);
  for (const part of step === '[*]' ? [] : step.slice(1, -1).split(',')) {
    const [first, end, stride = 1] = part.split(':').map((text) => (text.trim() ? Number(text) : undefined));
    const at = (index: number): number => (index < 0 ? index + list.length : index);
    const from = at(first ?? 0);
    const to = part.includes(':') ? at(end ?? list.length) : from + 1;
    if (from < 0 || from > to || to > list.length || stride < 1) throw new Error(`the index ${step} is out of bounds`);
  }
}

function select(value: JsonValue, path: string, allowMissing: boolean): JsonValue[] {
  for (const { 0: step, index } of path.matchAll(/\[[\d\s,:*-]+\]/g)) {
    for (const list of query(value, path.slice(0, index))) checkIndexes(list, step);
  }
  const found = query(value, path);
  if (found.length > 0) return found;
  // A filter that matches nothing is no missing key.
  if (!allowMissing && query(value, path.replace(/\[\?\(.*/s, '')).length === 0)
    throw new Error(`${path.slice(1)} is not found`);
  return [];
}

function results(parts: Part[], value: JsonValue, allowMissing: boolean): JsonValue[][] {
  return parts.flatMap((part) => {
    if ('text' in part) return [[part.text]];
    const { path, body } = part;
    const found = select(value, path, allowMissing);
    return body ? found.flatMap((element) => results(body, element, allowMissing)) : [found];
  });
}

/** Go writes the keys of a map in order. */
function sorted(_key: string, value: unknown): unknown {
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).toSorted(([one], [other]) => (one < other ? -1 : 1)))
    : value;
}

/** Throws at once if the template cannot be parsed. */
export function jsonPathPrinter(
  template: string,
  { allowMissing = true, asJson = false },
): (document: unknown) => string {
  const parts = parse(template);
  const print = (values: JsonValue[]): string =>
    asJson
      ? `${JSON.stringify(values, sorted, 4)}\n`
      : values.map((value) => (typeof value === 'string' ? value : JSON.stringify(value, sorted))).join(' ');
  return (document) =>
    results(parts, document as JsonValue, allowMissing)
      .map(print)
      .join('');
}
