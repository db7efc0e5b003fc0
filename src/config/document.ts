import type { Argument, Loaded, Origin } from '../model/config.ts';
import type { FindingId } from '../model/findings/catalog.ts';
import { digList, type JsonObject } from '../model/json.ts';
import { find, nearest, textOf, toJson, type Mapping, type Path, type Tree } from './reader/tree.ts';
import { withoutSecret, type Report } from './report.ts';
import { KINDS, withHeader, type Contents, type Kind } from './schema/kinds.ts';

export type PlacedArgument = Argument & { path: Path };

/** Arguments are identified by name rather than by index. */
export function itemField(list: string, item: Tree, index: number): string {
  const name = /extraArgs$/i.test(list) ? textOf(find(item, 'name')) : undefined;
  return name ? `${list}.${name.split('=')[0]}` : `${list}[${index}]`;
}

function leaves(tree: Tree, field: string): Omit<Origin, 'kind'>[] {
  if (tree.type === 'scalar') return [{ field, value: withoutSecret(field, tree.text), where: tree.where }];
  if (tree.type === 'mapping') {
    return [...tree.entries].flatMap(([key, item]) => leaves(item, field ? `${field}.${key}` : key));
  }
  return tree.items.flatMap((item, index) => {
    if (item.type === 'scalar') return leaves(item, field);
    const name = itemField(field, item, index);
    if (name.endsWith(']')) return leaves(item, name);
    return [{ field: name, value: withoutSecret(name, textOf(find(item, 'value')) ?? ''), where: item.where }];
  });
}

/** One parsed document, which reports problems with their source location. */
export class Document<K extends Kind = Kind> {
  readonly kind: K;
  readonly apiVersion: string;
  /** Without `apiVersion` and `kind`. */
  readonly tree: Mapping;
  readonly report: Report;

  constructor(kind: K, apiVersion: string, tree: Mapping, report: Report) {
    this.kind = kind;
    this.apiVersion = apiVersion;
    this.tree = tree;
    this.report = report;
  }

  get isOld(): boolean {
    return this.apiVersion !== KINDS[this.kind].apiVersion;
  }

  /** Of this type only after `conform`. What was rejected is left out, so that the rest can still be checked. */
  contents(): Contents[K] {
    return toJson(this.tree) as Contents[K];
  }

  /** With its header, as a component reads it. Empty where the user set nothing. */
  passedThrough(): JsonObject {
    return this.tree.entries.size > 0 ? withHeader(this.kind, this.contents()) : {};
  }

  argumentsAt(path: Path): PlacedArgument[] {
    const list = digList(this.contents(), ...path.split('.')) as { name: string; value?: string }[];
    return list.map(({ name, value = '' }, index) => ({ name, value, path: `${path}.${index}` }));
  }

  origins(): Origin[] {
    return leaves(this.tree, '').map((leaf) => ({ kind: this.kind, ...leaf }));
  }

  /** Throws if any error has been reported. */
  loaded(): Loaded {
    return { findings: this.report.conclude(), origins: this.origins() };
  }

  /** The text follows the field's name. A value that was already rejected is not reported again. */
  error(path: Path, text: string, fix?: string, id: FindingId = 'config-invalid-value'): void {
    const place = this.#placeOf(path);
    if (place) this.report.error(id, place.where, `${place.field} ${text}`, fix);
  }

  warn(id: FindingId, path: Path, text: string, fix?: string): void {
    const place = this.report.takesWarnings && this.#placeOf(path);
    if (place) this.report.warn(id, place.where, `${place.field} ${text}`, fix);
  }

  /** Whether the user set it, even to an invalid value. An empty list does not count. */
  has(path: Path): boolean {
    const { node, rest } = nearest(this.tree, path);
    return (rest.length === 0 && (node.type !== 'list' || node.items.length > 0)) || node.rejected === true;
  }

  #placeOf(path: Path): { where: string; field: string } | undefined {
    const { node, rest } = nearest(this.tree, path);
    if (node.rejected) return undefined;
    return { where: node.where, field: node.field ? [node.field, ...rest].join('.') : path };
  }
}
