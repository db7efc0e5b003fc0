// Older releases of kubeadm and nodeboot made slightly different files from the same settings. Such a file is not a
// manual edit, and is no reason for a restart: it takes the present form when its component changes anyway.
import { changes } from '../../merge/changes.ts';
import type { Value } from '../../merge/parts.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Documents } from './target.ts';

/** What the old settings generate, and what they generated in those releases. */
export interface Forms {
  present: JsonObject;
  earlier: JsonObject;
}

/** The documents of a merge, adjusted if the file on disk is nearer to the earlier form. */
export function allowingEarlierForm(documents: Documents, forms: Forms | undefined): Documents {
  const { base, otherBases = [], current, next } = documents;
  if (!forms || !current) return documents;
  const { present, earlier } = forms;
  if (changes(current, earlier).length >= changes(current, present).length) return documents;
  const replaced = <One extends Value>(document: One): One | JsonObject =>
    changes(document, present).length === 0 ? earlier : document;
  return { base: replaced(base), otherBases: [earlier, ...otherBases], current, next: replaced(next) };
}
