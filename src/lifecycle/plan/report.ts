// Describes a plan: what changes, what restarts, and which manual edits are kept or conflict.
import { Failure } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import type { Difference } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { COMPONENTS } from '../../node/loaded-inputs.ts';
import type { Session } from '../../state/session.ts';
import { changesKubeletFiles, filesOf, podsToReplace, type Plan } from './plan.ts';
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

/** Shortens a field's path: a flag is shown by name alone, and the main container is omitted. */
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
    const other = edited === wanted ? 'a different masked value' : wanted;
    return `${shortName(document, field)}: manually edited to ${edited}, but the new settings set it to ${other}`;
  });
  const keep = name.startsWith('/')
    ? 'To keep your value, set it in the configuration too. `nodeboot config export DIR` writes such a configuration.'
    : 'To keep your value, set it in the configuration (such as dns.imageTag) or in a patch.';
  return errorFinding('edit-conflict', `${name} has manual edits that conflict with the new settings.`, {
    evidence: [{ source: name, lines }],
    remedies: [
      advice(keep),
      advice(`To use the new value, set it in ${name} and run the command again.`),
      advice('Or add --discard-edits, which uses the new value and discards all other manual edits on this node.'),
    ],
  });
}

export function refuseConflicts(documents: Merged[]): void {
  const findings = documents.filter(({ conflicts }) => conflicts.length > 0).map(conflictFinding);
  if (findings.length > 0) throw new Failure('refused', findings);
}

/** The components that a plan restarts, in order. `others` restart for a reason outside the plan. */
function restartsOf(plan: Plan, objects: Merged[], others: string[]): string[] {
  const replaced = podsToReplace(plan);
  const addons = objects.filter(({ name, changes }) =>
    changes.some(({ field }) => name.startsWith('ConfigMap/') || field.startsWith('spec.template')),
  );
  const due = [
    ...replaced,
    // The kubelet does not start a new etcd while an API server is waiting for the old one.
    ...(replaced.includes('etcd') ? ['kube-apiserver'] : []),
    ...(!plan.target.isUpgrade && changesKubeletFiles(plan) ? ['kubelet'] : []),
    ...addons.map(({ name }) => name.replace(/.*\//, '')),
    ...others,
  ];
  return [...COMPONENTS, 'kube-proxy', 'coredns'].filter((name) => due.includes(name));
}

export function summaryOf(documents: Merged[], restarts: string[], { discardEdits = false }): PlanSummary {
  const byName = (pick: (document: Merged) => string[]): Record<string, string[]> =>
    Object.fromEntries(documents.map((one) => [one.name, pick(one)] as const).filter(([, { length }]) => length > 0));
  return {
    changes: byName((one) => (one.current === undefined ? ['regenerated'] : linesOf(one, one.changes))),
    keptEdits: discardEdits ? {} : byName((one) => linesOf(one, one.edits)),
    restarts,
  };
}

/** Warns about each edit that `--discard-edits` discards, and returns whether there are any. */
export function reportDiscarded({ report }: Session, documents: Merged[]): boolean {
  const edited = documents.filter(({ edits }) => edits.length > 0);
  for (const document of edited) {
    const { name, edits } = document;
    const undone = edits.map(({ field, before, after }) => ({ field, before: after, after: before }));
    const evidence = [{ source: name, lines: linesOf(document, undone) }];
    report(warningFinding('hand-edit-lost', `--discard-edits discards these manual edits of ${name}.`, { evidence }));
  }
  return edited.length > 0;
}

/** One paragraph, or none where there are no lines. */
export function listByName(title: string, byName: Record<string, string[]>): string[] {
  const lines = Object.entries(byName).flatMap(([name, own]) => [`  ${name}`, ...own.map((line) => `    ${line}`)]);
  return lines.length > 0 ? [[title, ...lines].join('\n')] : [];
}

export function showSummary(session: Session, { changes, keptEdits, restarts }: PlanSummary): void {
  const edits = listByName('Manual edits that are kept (configured value → edited value):', keptEdits);
  for (const paragraph of [...listByName('What changes:', changes), ...edits]) session.say(paragraph);
  if (restarts.length > 0) session.say(`What restarts, one at a time: ${restarts.join(', ')}.`);
}

export function summaryOfPlan(plan: Plan, objects: Merged[], otherRestarts: string[]): PlanSummary {
  return summaryOf([...filesOf(plan), ...objects], restartsOf(plan, objects, otherRestarts), plan.target);
}

export function showPlan(session: Session, plan: Plan, objects: Merged[], otherRestarts: string[]): PlanSummary {
  const summary = summaryOfPlan(plan, objects, otherRestarts);
  showSummary(session, summary);
  return summary;
}
