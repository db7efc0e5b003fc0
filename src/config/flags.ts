// Flags override the file. Each becomes a node of the document, so that both are checked by the same rules.
import { resolve } from 'node:path';
import type { Host } from '../host/host.ts';
import { dig, type Json } from '../model/json.ts';
import { conform } from './conform.ts';
import { argumentsFromMapping } from './corrections.ts';
import type { Document } from './document.ts';
import { find, fromJson, isNull, put, scalar, take, textOf, type Path, type Tree } from './reader/tree.ts';
import { quote } from './report.ts';
import type { Kind } from './schema/kinds.ts';

/** By the flag's name, without dashes. Flags that set no field are ignored. */
export type FlagValues = Readonly<Record<string, unknown>>;

/** Go's spellings of a boolean. */
const BOOLEANS = new Map([
  ...['1', 't', 'true'].map((word) => [word, true] as const),
  ...['0', 'f', 'false'].map((word) => [word, false] as const),
]);

/** Applies flags to one document. An empty value, as from an unset variable in a script, counts as none. */
export class Overrides {
  readonly document: Document;
  readonly flags: FlagValues;
  readonly #host: Host;

  constructor(host: Host, document: Document, flags: FlagValues) {
    this.#host = host;
    this.document = document;
    this.flags = flags;
  }

  given(flag: string): string | undefined {
    const value = this.flags[flag];
    const text = Array.isArray(value) ? value.join(',') : typeof value === 'number' ? String(value) : value;
    return typeof text === 'string' && text !== '' ? text : undefined;
  }

  text(flag: string, path: Path, convert: (text: string) => Json = (text) => text): void {
    const text = this.given(flag);
    if (text !== undefined) put(this.document.tree, path, fromJson(convert(text), `--${flag}`));
  }

  number(flag: string, path: Path): void {
    this.text(flag, path, (text) => (/^\d{1,9}$/.test(text) ? Number(text) : text));
  }

  boolean(flag: string, path: Path): void {
    const value = this.flags[flag];
    if (typeof value === 'boolean') put(this.document.tree, path, scalar(value, `--${flag}`));
  }

  directory(flag: string, path: Path): void {
    this.text(flag, path, (text) => resolve(this.#host.machine.workingDirectory, text));
  }

  socket(flag: string, path: Path): void {
    this.text(flag, path, (text) => text.replace(/^\//, 'unix:///'));
  }

  positional(text: string | undefined, path: Path): void {
    if (text) put(this.document.tree, path, scalar(text, 'The command line'));
  }

  /** Replaces the file's list. */
  list(flag: string, path: Path): void {
    this.text(flag, path, () => this.#words(flag));
  }

  /** Appends to the file's list. */
  moreItems(flag: string, path: Path): void {
    const added = this.#words(flag).map((word) => scalar(word, `--${flag}`));
    this.#append(path, added, () => true);
  }

  /** `name=value,...`; each replaces the file's argument of that name. */
  arguments(flag: string, path: Path): void {
    const pairs: { name: string; value: string }[] = [];
    for (const word of this.#words(flag)) {
      const [, name, value = ''] = /^([\w.-]+)=(.*)$/s.exec(word) ?? [];
      const previous = pairs.at(-1);
      if (name) pairs.push({ name, value });
      // As in enable-admission-plugins=NodeRestriction,AlwaysPullImages.
      else if (previous) previous.value += `,${word}`;
      else this.#refuse(flag, `${quote(word)} must have the form name=value.`);
    }
    this.setArguments(flag, path, pairs);
  }

  setArguments(flag: string, path: Path, pairs: { name: string; value: string }[]): void {
    const added = pairs.map((pair) => fromJson(pair, `--${flag}`));
    this.#append(path, added, (item) => !pairs.some(({ name }) => name === textOf(find(item, 'name'))));
  }

  /** `key[=value]:effect,...`, added to the file's. `defaults` are what a file without the field means. */
  taints(flag: string, path: Path, defaults: Json[]): void {
    const taints = this.#words(flag).flatMap((word) => {
      const [, key, value, effect = ''] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(word) ?? [];
      if (key === undefined) this.#refuse(flag, `${quote(word)} must have the form key=value:effect or key:effect.`);
      return key === undefined ? [] : { key, ...(value && { value }), effect };
    });
    const isUnset = taints.length > 0 && !this.document.has(path);
    const isOther = (key: unknown, effect: unknown): boolean =>
      !taints.some((one) => one.key === key && one.effect === effect);
    const kept = isUnset ? defaults.filter((one) => isOther(dig(one, 'key'), dig(one, 'effect'))) : [];
    const added = [...kept, ...taints].map((taint) => fromJson(taint, `--${flag}`));
    this.#append(path, added, (item) => isOther(textOf(find(item, 'key')), textOf(find(item, 'effect'))));
  }

  /** `Name=true,...`, merged into the file's. */
  switches(flag: string, path: Path): void {
    for (const word of this.#words(flag)) {
      const [, name, text = ''] = /^(\w+)\s*=\s*(\w+)$/.exec(word) ?? [];
      const value = BOOLEANS.get(text.toLowerCase());
      if (value === undefined) this.#refuse(flag, `${quote(word)} must have the form Name=true or Name=false.`);
      else put(this.document.tree, `${path}.${name}`, scalar(value, `--${flag}`));
    }
  }

  remove(path: Path): void {
    take(this.document.tree, path);
  }

  #words(flag: string): string[] {
    return (this.given(flag)?.split(',') ?? []).map((word) => word.trim()).filter(Boolean);
  }

  #append(path: Path, added: Tree[], keep: (item: Tree) => boolean): void {
    const [first] = added;
    if (!first) return;
    const written = find(this.document.tree, path);
    const own = written && !isNull(written) ? (argumentsFromMapping(written, path) ?? written) : undefined;
    const items = own?.type === 'list' ? own.items : own ? [own] : [];
    put(this.document.tree, path, { type: 'list', items: [...items.filter(keep), ...added], where: first.where });
  }

  #refuse(flag: string, text: string): void {
    this.document.report.error('config-invalid-value', `--${flag}`, text);
  }
}

/** Overrides a document's fields with flags, and then checks both against its schema. */
export function withFlags<K extends Kind>(
  host: Host,
  document: Document<K>,
  flags: FlagValues,
  override: (set: Overrides) => void,
): Document<K> {
  override(new Overrides(host, document, flags));
  conform(document);
  return document;
}
