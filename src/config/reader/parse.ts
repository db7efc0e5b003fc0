import { Composer, isAlias, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, Parser } from 'yaml';
import type { CST, Document, Node, Tags, YAMLError, YAMLMap } from 'yaml';
import { invalid } from '../../model/failure.ts';
import type { Report } from '../report.ts';
import type { Source } from './source.ts';
import { isNull, mapping, scalar, type Scalar, type Tree } from './tree.ts';

const MAX_DEPTH = 64;
const MAX_ALIASED_VALUES = 20_000;

const SYNTAX_ADVICE: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BAD_INDENT: 'Align it with the other keys at its level.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation here and on the next line, and quote a value that contains ": ".',
  MULTILINE_IMPLICIT_KEY: 'Each key needs a colon and a space after it.',
};

/** Left over from copying a file from a web page. */
const PASTED: [RegExp, string][] = [
  [/\u00A0/, 'The line contains a no-break space (U+00A0). Replace it with a plain space.'],
  [/^(```|EOF$|cat .*<<)/m, 'Remove this line, which belongs to the page or script around the file.'],
  [/^\s*\/\//, 'A comment starts with #.'],
];

/** Kubernetes reads YAML 1.1, but without its dates, its base 60 (`1:2:3` is an address) and its special collections. */
function kubernetesTags(tags: Tags): Tags {
  return tags.filter(
    (tag) =>
      typeof tag !== 'string' &&
      /:(map|seq|str|null|bool|int|float)$/.test(tag.tag) &&
      !('format' in tag && tag.format === 'TIME'),
  );
}

class TreeBuilder {
  readonly #source: Source;
  readonly #report: Report;
  readonly #lines = new LineCounter();
  readonly #anchors = new Map<string, Node>();
  #aliasedValues = 0;

  constructor(source: Source, report: Report) {
    this.#source = source;
    this.#report = report;
  }

  documents(): Tree[] {
    const composer = new Composer({
      version: '1.1',
      schema: 'yaml-1.1',
      uniqueKeys: false,
      customTags: kubernetesTags,
    });
    return [...composer.compose(this.#tokens())].flatMap((document) => this.#document(document) ?? []);
  }

  /** Depth is limited while parsing, since the steps after it recurse. */
  *#tokens(): Generator<CST.Token> {
    const parser = new Parser(this.#lines.addNewLine);
    this.#lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(this.#source.text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > MAX_DEPTH) this.#refuse(this.#where(parser.offset), 'the nesting is too deep');
    }
    yield* parser.end();
  }

  #document(document: Document.Parsed): Tree | undefined {
    // The errors after the first mostly follow from it.
    const [error] = document.errors;
    if (error) {
      // What the parser quotes may be a secret.
      const message = error.message.replace(/: .*| at node end$/s, '');
      const text = `this is not valid YAML: ${message.charAt(0).toLowerCase()}${message.slice(1)}.`;
      this.#report.error('config-syntax', this.#where(error.pos[0]), text, this.#adviceOn(error));
      return undefined;
    }
    this.#anchors.clear();
    const tree = this.#build(document.contents, this.#where(document.contents?.range[0] ?? 0), 0, false);
    return isNull(tree) ? undefined : tree;
  }

  #adviceOn({ code, pos }: YAMLError): string | undefined {
    const { line } = this.#lines.linePos(pos[0]);
    const text = this.#source.text.slice(this.#lines.lineStarts[line - 1], this.#lines.lineStarts[line]);
    return PASTED.find(([pattern]) => pattern.test(text))?.[1] ?? SYNTAX_ADVICE[code];
  }

  #build(node: unknown, where: string, depth: number, aliased: boolean): Tree {
    if (aliased && (depth > MAX_DEPTH || ++this.#aliasedValues > MAX_ALIASED_VALUES)) {
      this.#refuse(where, 'the aliases expand without bound');
    }
    if (isAlias(node)) return this.#expand(node.source, where, depth);
    if (isNode(node) && node.anchor && !aliased) this.#anchors.set(node.anchor, node);
    if (isMap(node)) return this.#mapping(node, where, depth, aliased);
    if (isSeq(node)) {
      const items = node.items.map((item) => this.#build(item, this.#whereIs(item) ?? where, depth + 1, aliased));
      return { type: 'list', items, where };
    }
    if (!isScalar(node)) return scalar(null, where);
    const text = node.source ?? '';
    if (text.includes('\uFFFD')) {
      this.#report.error('config-syntax', where, 'a value has bytes that are not UTF-8.', 'Save the file as UTF-8.');
    }
    // JSON has no infinity and no NaN.
    const value = typeof node.value === 'number' && !Number.isFinite(node.value) ? text : node.value;
    return { type: 'scalar', value: value as Scalar['value'], text, where };
  }

  #expand(anchor: string, where: string, depth: number): Tree {
    const target = this.#anchors.get(anchor);
    if (target) return this.#build(target, where, depth + 1, true);
    const fix = 'Quote a value that starts with *.';
    this.#report.error('config-syntax', where, `*${anchor} is an alias, but no anchor has that name.`, fix);
    return scalar(null, where);
  }

  #mapping(node: YAMLMap, where: string, depth: number, aliased: boolean): Tree {
    const own = new Map<string, Tree>();
    const merged: Tree[] = [];
    for (const pair of node.items) {
      const place = this.#whereIs(pair.key) ?? where;
      const key = this.#build(pair.key, place, depth + 1, aliased);
      const value = this.#build(pair.value, place, depth + 1, aliased);
      if (key.type !== 'scalar') {
        const fix = 'If this is a {{ template }}, fill it in first.';
        this.#report.error('config-syntax', place, 'a key must be plain text.', fix);
        return { ...scalar(null, where), rejected: true };
      }
      const earlier = own.get(key.text);
      if (key.text === '<<') merged.push(...(value.type === 'list' ? value.items : [value]));
      else if (earlier) this.#reportTwice(key, earlier);
      else own.set(key.text, value);
    }
    for (const other of merged) {
      if (other.type !== 'mapping') this.#report.error('config-syntax', other.where, '<< can only merge a mapping.');
      else for (const [key, value] of other.entries) if (!own.has(key)) own.set(key, value);
    }
    return mapping(own, where);
  }

  #reportTwice(key: Scalar, earlier: Tree): void {
    const fix = ['apiVersion', 'kind'].includes(key.text)
      ? 'Put a line of --- between documents.'
      : 'Keep one of them.';
    const text = `${key.text} is given twice; the first is at ${earlier.where}.`;
    this.#report.error('config-syntax', key.where, text, fix);
  }

  #whereIs(node: unknown): string | undefined {
    return isNode(node) && node.range ? this.#where(node.range[0]) : undefined;
  }

  #where(offset: number): string {
    return `${this.#source.name}, line ${this.#lines.linePos(offset).line}`;
  }

  #refuse(where: string, reason: string): never {
    throw invalid('config-unreadable', `${where}: ${reason}.`);
  }
}

/** Makes a document of each object of a stream, as `jq` prints it. Line numbers do not change. */
function separateJsonObjects(text: string): string {
  return /^\s*\{\s*"/.test(text) ? text.replaceAll(/^(?:\{.*)?\}[ \t]*\n+(?=\{)/gm, '$&--- ') : text;
}

/** The documents of a YAML or JSON text, without the empty ones and those that cannot be parsed. */
export function parseTrees(source: Source, report: Report): Tree[] {
  const trees = new TreeBuilder({ ...source, text: separateJsonObjects(source.text) }, report).documents();
  // JSON has no other way to hold several documents than an array, or one object after another.
  return trees.flatMap((tree) => (tree.type === 'list' ? tree.items : [tree]));
}
