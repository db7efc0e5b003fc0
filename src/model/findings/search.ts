import { FINDINGS, type FindingId } from './catalog.ts';
import type { FindingDefinition } from './definition.ts';

/** Each symptom, with the findings that can be behind it. */
export function symptomIndex(): Map<string, FindingId[]> {
  const index = new Map<string, FindingId[]>();
  for (const [id, { symptoms = [] }] of Object.entries<FindingDefinition>(FINDINGS)) {
    for (const symptom of symptoms) index.set(symptom, [...(index.get(symptom) ?? []), id as FindingId]);
  }
  return index;
}

/** `text` is a whole message from another program, or some words of one. The most specific match comes first. */
export function findBySymptom(text: string): FindingId[] {
  const typed = text.trim().toLowerCase();
  const matches = [...symptomIndex()]
    .filter(([symptom]) => typed.includes(symptom.toLowerCase()) || containsWords(symptom.toLowerCase(), typed))
    .toSorted(([one], [other]) => other.length - one.length);
  return [...new Set(matches.flatMap(([, ids]) => ids))];
}

/** A single word is more likely to be part of an id. */
function containsWords(symptom: string, typed: string): boolean {
  return typed.includes(' ') && symptom.includes(typed);
}
