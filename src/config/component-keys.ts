// The keys of the kubelet's and kube-proxy's documents. A component ignores a key that it does not know, and a later
// release may know more of them than nodeboot does, so only what is surely a mistake is refused.
import type * as z from 'zod';
import { isNewerThanKnown } from '../model/releases.ts';
import { minorOf } from '../model/version.ts';
import type { Document } from './document.ts';
import type { Mapping, Tree } from './reader/tree.ts';
import { fieldName } from './report.ts';
import { ADDED_IN } from './schema/components.ts';
import { required } from './schema/kinds.ts';
import { closestWord, placeOf } from './suggest.ts';

/** A document that is being checked, and the Kubernetes version that it is for, if that is known. */
export interface Subject {
  document: Document;
  version?: string;
}

function reportUnknown({ document, version }: Subject, parent: string, key: string, at: Tree, known: string[]): void {
  const { kind, report } = document;
  const field = fieldName(parent, key);
  const near = closestWord(key, known);
  if (near && !(version && isNewerThanKnown(version))) {
    report.error('config-unknown-field', at.where, `${field} is not a field of ${kind}.`, `Did you mean ${near}?`);
    return;
  }
  const place = placeOf(key, kind, parent);
  const otherwise = place ? `It belongs at ${place}.` : 'Remove it, unless your Kubernetes version has it.';
  const text = `${field} is not a field of ${kind} that nodeboot knows, and is passed on as it is.`;
  report.warn('config-unknown-field', at.where, text, near ? `Did you mean ${near}?` : otherwise);
}

/** The key under which a value is passed on. */
export function componentKey(
  subject: Subject,
  parent: Mapping,
  [written, value]: [string, Tree],
  fields: Map<string, z.core.$ZodType>,
): string {
  const { document, version } = subject;
  const known = [...fields.keys()];
  const isSpelling = (other: string): boolean => other.toLowerCase() === written.toLowerCase();
  const key = known.find(isSpelling) ?? written;
  const schema = fields.get(key);
  if (!schema) {
    reportUnknown(subject, parent.field ?? '', written, value, known);
    return written;
  }
  const field = fieldName(parent.field ?? '', written);
  if (key !== written && [...parent.entries.keys()].filter(isSpelling).length > 1) {
    document.report.error('config-unknown-field', value.where, `${field} repeats ${key}.`, `Keep one, as ${key}.`);
  } else if (key !== written) {
    document.report.warn(
      'config-slip',
      value.where,
      `${field} is in the wrong case, and is taken as ${key}.`,
      `Write ${key}.`,
    );
  }
  const minor = ADDED_IN.get(required(schema));
  if (version && minor && minor > minorOf(version)) {
    const text = `${field} is new in Kubernetes 1.${minor}. It is passed on, but ${version} ignores it.`;
    document.report.warn('config-no-effect', value.where, text);
  }
  return key;
}
