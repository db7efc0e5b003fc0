import { toJson } from '../model/json.ts';
import type { NodeContext } from './context.ts';

/**
 * Records a generated document as the base for later three-way merges. Only during set-up: afterwards, what a phase
 * writes counts as the operator's edit.
 */
export function noteGenerated({ journal }: Pick<NodeContext, 'journal'>, name: string, document: object): void {
  const { run, change } = journal.data;
  if (!run || run.finishedAt || change) return;
  journal.note((data) => (data.generated = { ...data.generated, [name]: toJson(document) }));
}
