import { Document } from './document.ts';
import { parseTrees } from './reader/parse.ts';
import type { Source } from './reader/source.ts';
import { mapping, take, textOf, type Mapping, type Tree } from './reader/tree.ts';
import { quote, Report } from './report.ts';
import { KIND_NAMES, KINDS, type Kind } from './schema/kinds.ts';
import { closestWord } from './suggest.ts';

const OUR_GROUPS = /^((kubeadm|kubelet\.config|kubeproxy\.config)\.k8s\.io|nodeboot)\b/;

function isKind(name: string): name is Kind {
  return Object.hasOwn(KINDS, name);
}

/** The documents of one file, by kind. */
export class Documents {
  /** Those of other programs, which `config migrate` carries over. */
  readonly foreign: Mapping[] = [];
  readonly report = new Report();
  readonly #documents = new Map<Kind, Document>();

  constructor(source: Source | undefined) {
    for (const tree of source ? parseTrees(source, this.report) : []) this.#add(tree);
  }

  /** Those of these kinds that the file has, in its order. */
  all<K extends Kind>(kinds: readonly K[]): Document<K>[] {
    return [...this.#documents.values()].filter((one): one is Document<K> => kinds.includes(one.kind as K));
  }

  get kinds(): Kind[] {
    return [...this.#documents.keys()];
  }

  find<K extends Kind>(kind: K): Document<K> | undefined {
    return this.#documents.get(kind) as Document<K> | undefined;
  }

  /** Adds an empty one where the file has none. */
  open<K extends Kind>(kind: K): Document<K> {
    const document =
      this.find(kind) ?? new Document(kind, KINDS[kind].apiVersion, mapping([], 'The configuration'), this.report);
    this.#documents.set(kind, document);
    return document;
  }

  #add(tree: Tree): void {
    if (tree.type !== 'mapping') {
      if (!tree.rejected) this.#refuse(tree, 'a document must be a mapping with apiVersion and kind.');
      return;
    }
    const kind = this.#kindOf(tree);
    if (!kind) return;
    const { apiVersion, older } = KINDS[kind];
    const version = take(tree, 'apiVersion');
    const given = textOf(version) ?? '';
    const known = [apiVersion, ...older].includes(given);
    if (!known) {
      const problem = given ? `apiVersion ${quote(given)} is not valid for ${kind}.` : `${kind} has no apiVersion.`;
      this.#refuse(version ?? tree, problem, `Write apiVersion: ${apiVersion}`);
    }
    take(tree, 'kind');
    take(tree, 'metadata');
    const earlier = this.find(kind);
    if (earlier) this.#refuse(tree, `${kind} is given twice; the first is at ${earlier.tree.where}.`, 'Merge the two.');
    else this.#documents.set(kind, new Document(kind, known ? given : apiVersion, tree, this.report));
  }

  #kindOf(tree: Mapping): Kind | undefined {
    const node = tree.entries.get('kind');
    const name = textOf(node) ?? '';
    const apiVersion = textOf(tree.entries.get('apiVersion'));
    if (isKind(name)) return name;
    // Dumps of old clusters contain one, but it has no settings.
    if (name === 'ClusterStatus') return undefined;
    const meant = closestWord(name, KIND_NAMES);
    if (node && name && !meant && apiVersion && !OUR_GROUPS.test(apiVersion)) {
      const text = `kind ${quote(name)} is not a kubeadm document, and is ignored.`;
      this.report.warn('config-no-effect', node.where, text);
      this.foreign.push(tree);
      return undefined;
    }
    const fix = meant ? `Did you mean ${meant}?` : `The kinds are ${KIND_NAMES.join(', ')}.`;
    this.#refuse(node ?? tree, name ? `kind ${quote(name)} is unknown.` : 'the document has no kind.', fix);
    return undefined;
  }

  #refuse(tree: Tree, text: string, fix?: string): void {
    this.report.error('config-document', tree.where, text, fix);
  }
}
