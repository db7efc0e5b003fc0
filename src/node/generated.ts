import { toJson } from '../model/json.ts';
import type { NodeContext } from './context.ts';

/**
 * Notes what the settings made of a document while the node is being set up. It is the base of later three-way merges.
 * On a finished node, what a phase writes is the operator's doing, and counts as an edit.
 */
export function noteGenerated({ journal }: Pick<NodeContext, 'journal'>, name: string, document: object): void {
  const { run, change } = journal.data;
  if (!run || run.finishedAt || change) return;
  journal.note((data) => (data.generated = { ...data.generated, [name]: toJson(document) }));
}
