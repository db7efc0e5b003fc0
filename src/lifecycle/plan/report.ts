// A plan in words: what changes, which edits stay, and which are in the way.
import { Failure } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import type { Difference } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { maskSecrets } from '../../model/secrets.ts';
import type { Session } from '../../state/session.ts';
import type { MergeResult } from './target.ts';

export type Merged = Pick<MergeResult<unknown>, 'name' | 'current' | 'changes' | 'edits' | 'conflicts'>;

/** Also the fields of `--json`. Each line is a field and its two values, under its file or object. */
export interface PlanSummary {
  changes: Record<string, string[]>;
  keptEdits: Record<string, string[]>;
  restarts: string[];
}

function shown(value: unknown, field: string): string {
  return value === undefined ? 'unset' : JSON.stringify(maskSecrets(value, field));
}

/** A flag goes by its own name, and a static pod's one container by none. */
function shortName({ name }: Merged, field: string): string {
  const container = /([^/]+?)(\.yaml)?$/.exec(name)?.[1];
  const inPod = field.replace(`spec.template.`, '').replace(`spec.containers[${container}].`, '');
  return inPod.replace(/^(?:command|args)\[(--.*)\]$/, '$1');
}

function linesOf(document: Merged, found: Difference[]): string[] {
  return found.map(
    ({ field, before, after }) => `${shortName(document, field)}: ${shown(before, field)} → ${shown(after, field)}`,
  );
}

function conflictFinding(document: Merged): Finding {
  const { name, conflicts } = document;
  const lines = conflicts.map(({ field, before, after }) => {
    const [edited, wanted] = [shown(before, field), shown(after, field)];
    const other = edited === wanted ? 'another value, which is masked too' : wanted;
    return `${shortName(document, field)}: edited to ${edited}, and the new settings make it ${other}`;
  });
  const keep = name.startsWith('/')
    ? 'To keep your value, give it in the configuration too. `nodeboot config export DIR` writes one that has it.'
    : 'To keep your value, give it in the configuration (such as dns.imageTag) or in a patch.';
  return errorFinding('edit-conflict', `${name} was edited where the new settings change it too.`, {
    evidence: [{ source: name, lines }],
    remedies: [
      advice(keep),
      advice(`To take the new value, edit it into ${name}, and run the command again.`),
      advice("Or add --discard-edits, which takes it and also undoes every other edit of this node's files."),
    ],
  });
}

export function refuseConflicts(documents: Merged[]): void {
  const findings = documents.filter(({ conflicts }) => conflicts.length > 0).map(conflictFinding);
  if (findings.length > 0) throw new Failure('refused', findings);
}

export function summaryOf(documents: Merged[], restarts: string[], { discardEdits = false }): PlanSummary {
  const byName = (pick: (document: Merged) => string[]): Record<string, string[]> =>
    Object.fromEntries(documents.map((one) => [one.name, pick(one)] as const).filter(([, { length }]) => length > 0));
  return {
    changes: byName((one) => (one.current === undefined ? ['made anew'] : linesOf(one, one.changes))),
    keptEdits: discardEdits ? {} : byName((one) => linesOf(one, one.edits)),
    restarts,
  };
}

/** Warns of each edit that `--discard-edits` undoes, and tells whether there is any. */
export function reportDiscarded({ report }: Session, documents: Merged[]): boolean {
  const edited = documents.filter(({ edits }) => edits.length > 0);
  for (const document of edited) {
    const { name, edits } = document;
    const undone = edits.map(({ field, before, after }) => ({ field, before: after, after: before }));
    const evidence = [{ source: name, lines: linesOf(document, undone) }];
    report(warningFinding('hand-edit-lost', `--discard-edits undoes these edits of ${name}.`, { evidence }));
  }
  return edited.length > 0;
}

/** One paragraph, or none where there are no lines. */
export function listByName(title: string, byName: Record<string, string[]>): string[] {
  const lines = Object.entries(byName).flatMap(([name, own]) => [`  ${name}`, ...own.map((line) => `    ${line}`)]);
  return lines.length > 0 ? [[title, ...lines].join('\n')] : [];
}

export function showSummary(session: Session, { changes, keptEdits, restarts }: PlanSummary): void {
  const edits = listByName('Edits that stay (as configured → as edited):', keptEdits);
  for (const paragraph of [...listByName('What changes:', changes), ...edits]) session.say(paragraph);
  if (restarts.length > 0) session.say(`What restarts, one at a time: ${restarts.join(', ')}.`);
}
