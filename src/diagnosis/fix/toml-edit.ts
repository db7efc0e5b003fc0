// Edits TOML as text, so that comments and layout survive. TOML can spell one setting in many ways, so each edit tries
// the likely changes and takes the first that parses to exactly the document that is wanted.
import { isDeepStrictEqual } from 'node:util';
import { dig, isObject } from '../../model/json.ts';
import { tryParseToml } from '../../model/toml.ts';

function withValue(document: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  return { ...(isObject(document) ? document : {}), [key]: withValue(dig(document, key), rest, value) };
}

function dotted(path: string[]): string {
  return path.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join('.');
}

/** The text once for each match, with that one match replaced. */
function* replacingEach(text: string, pattern: RegExp, replace: (match: RegExpExecArray) => string): Generator<string> {
  for (const match of text.matchAll(pattern)) {
    yield text.slice(0, match.index) + replace(match) + text.slice(match.index + match[0].length);
  }
}

function firstMeaning(wanted: unknown, candidates: Iterable<string>): string | undefined {
  for (const candidate of candidates) if (isDeepStrictEqual(tryParseToml(candidate), wanted)) return candidate;
  return undefined;
}

/** Undefined if the text is not TOML, or the value cannot be set without touching anything else. */
export function setTomlValue(text: string, path: string[], value: string | number | boolean): string | undefined {
  const document = tryParseToml(text);
  if (document === undefined) return undefined;
  const literal = JSON.stringify(value);
  const key = path.at(-1) ?? '';
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const headers = /^([ \t]*)\[.*$/gm;

  function* candidates(): Generator<string> {
    yield text;
    const assignment = new RegExp(`(${key}["']?[ \\t]*=[ \\t]*)("[^"]*"|'[^']*'|\\w+)`, 'g');
    yield* replacingEach(text, assignment, ([, left]) => `${left}${literal}`);
    yield* replacingEach(text, headers, ([header, indent]) => `${header}${newline}${indent}  ${key} = ${literal}`);
    const ended = text === '' || text.endsWith('\n') ? text : text + newline;
    yield [ended, `[${dotted(path.slice(0, -1))}]`, `  ${key} = ${literal}`, ''].join(newline);
    // What is left are tables that were made inline or by dotted keys, and the top level.
    for (let depth = path.length - 1; depth >= 0; depth--) {
      const line = `${dotted(path.slice(depth))} = ${literal}`;
      yield* replacingEach(text, headers, ([header]) => `${header}${newline}${line}`);
      yield* replacingEach(text, /\{(\s*\})?/g, ([, empty]) => (empty ? `{ ${line} }` : `{ ${line},`));
      yield `${line}${newline}${text}`;
    }
  }
  return firstMeaning(withValue(document, path, value), candidates());
}

/** Takes the items that `unwanted` matches out of a list at the top level. */
export function removeFromTomlList(text: string, key: string, unwanted: RegExp): string | undefined {
  const document = tryParseToml(text);
  const found = dig(document, key);
  const list: unknown[] = Array.isArray(found) ? found : [];
  const index = list.findIndex((item) => typeof item === 'string' && unwanted.test(item));
  if (index < 0) return document === undefined ? undefined : text;
  const wanted = withValue(document, [key], list.toSpliced(index, 1));
  const withoutOneItem = replacingEach(text, /["'][\w.-]+["'](\s*,[ \t]*)?/g, () => '');
  const edited = firstMeaning(wanted, withoutOneItem);
  return edited === undefined ? undefined : removeFromTomlList(edited, key, unwanted);
}

/** Renames the items of a list at the top level. */
export function mapTomlList(text: string, key: string, rename: (item: string) => string): string | undefined {
  const document = tryParseToml(text);
  const list = dig(document, key);
  if (!Array.isArray(list)) return text;
  const wanted = withValue(
    document,
    [key],
    list.map((item) => rename(String(item))),
  );
  const renamed = replacingEach(text, new RegExp(`${key}["']?\\s*=\\s*\\[[^\\]]*\\]`, 'g'), ([assignment]) =>
    assignment.replace(/(?<=["'])[\w.-]+(?=["'])/g, (item) => (list.includes(item) ? rename(item) : item)),
  );
  return firstMeaning(wanted, renamed);
}
