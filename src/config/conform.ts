// Validates a document against its schema. zod checks each value; the walk is ours, so that it can correct mistakes,
// continue after an error, and keep every value's line.
import * as z from 'zod';
import { argumentsFromMapping, correctionOf } from './corrections.ts';
import { itemField, type Document } from './document.ts';
import { isNull, textOf, type Mapping, type Tree } from './reader/tree.ts';
import { quote, withoutSecret } from './report.ts';
import { fieldsOf, KINDS, required } from './schema/kinds.ts';
import { durationOf } from './schema/values.ts';
import { closestWord, placeOf, simplify } from './suggest.ts';

/** kubeadm's fields that nodeboot does not support, and why. */
const UNSUPPORTED = new Map([['etcd.external.httpEndpoints', 'nodeboot checks etcd through its endpoints']]);

const TYPE_NAMES: Record<string, string> = {
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
  array: 'a list',
  string: 'a string',
  number: 'a number',
  boolean: 'true or false',
};

function describeValue(tree: Tree, field: string): string {
  if (tree.type !== 'scalar') return `, not a ${tree.type}`;
  if (tree.value === null) return ', not empty';
  return withoutSecret(field, '') ? '' : `, not ${quote(tree.text)}`;
}

function reject(document: Document, tree: Tree, rule: string, fix?: string): Tree {
  const field = tree.field ?? '';
  const unfilled = /\$\{?[A-Za-z_]|\{\{|^<.*>$/.test(textOf(tree) ?? '');
  const advice = unfilled ? 'Fill in the placeholder: variables in a configuration file are not expanded.' : fix;
  document.report.error('config-invalid-value', tree.where, `${field} ${rule}${describeValue(tree, field)}.`, advice);
  return { ...tree, rejected: true };
}

/** A list or a mapping gets here only where the schema has another type. */
function conformValue(document: Document, tree: Tree, schema: z.ZodType): Tree {
  const [issue] = schema.safeParse(tree.type === 'scalar' ? tree.value : undefined).error?.issues ?? [];
  if (!issue) return tree;
  if (schema instanceof z.ZodEnum) {
    const choices = schema.options.map(String);
    const meant = closestWord(textOf(tree) ?? '', choices);
    return reject(document, tree, `must be one of ${choices.join(', ')}`, meant && `Did you mean ${meant}?`);
  }
  const mistyped = issue.code === 'invalid_type' && issue.expected !== 'int';
  return reject(document, tree, mistyped ? `must be ${TYPE_NAMES[schema.type]}` : issue.message);
}

/** Returns the key that was most likely meant, if it is one of this mapping's. */
function refuseKey(document: Document, parent: string, key: string, tree: Tree, known: string[]): string | undefined {
  const field = [parent, /^[\w./-]{1,80}$/.test(key) ? key : quote(key)].filter(Boolean).join('.');
  const reason = UNSUPPORTED.get(field);
  if (reason) {
    document.report.error('config-unsupported', tree.where, `${field} is not supported: ${reason}.`, 'Remove it.');
    return undefined;
  }
  const near = closestWord(key, known);
  const place = near && simplify(near) === simplify(key) ? undefined : placeOf(key, document.kind, parent);
  const meant = place ? undefined : near;
  const otherwise = meant ? `Did you mean ${meant}?` : `The fields here are ${known.join(', ')}.`;
  const fix = place ? `It belongs at ${place}.` : otherwise;
  document.report.error('config-unknown-field', tree.where, `${field} is not a field of ${document.kind}.`, fix);
  return meant;
}

/** A zero timeout could never be met, and `kubeadm config migrate` writes such a zero into a v1beta4 file. */
function isZeroTimeout(document: Document, tree: Tree, field: string): boolean {
  if (!field.startsWith('timeouts.') || durationOf(textOf(tree) ?? '') !== 0) return false;
  document.report.warn('config-slip', tree.where, `${tree.field ?? field} is 0, so the default is used.`, 'Remove it.');
  return true;
}

function conformFields(document: Document, tree: Mapping, schema: z.ZodObject): Mapping {
  const fields = fieldsOf(schema);
  // Without fields of its own, it passes through whole.
  if (fields.size === 0) return tree;
  const parent = tree.field ?? '';
  const fieldOf = (key: string): string => (parent ? `${parent}.${key}` : key);
  const entries = new Map<string, Tree>();
  for (const [written, child] of tree.entries) {
    const key = fields.has(written) ? written : refuseKey(document, parent, written, child, [...fields.keys()]);
    const field = key === undefined ? undefined : fields.get(key);
    if (key === undefined || !field || (key !== written && tree.entries.has(key))) continue;
    const unset = !child.rejected && (isNull(child) || (textOf(child) === '' && key !== 'value'));
    if (unset || isZeroTimeout(document, child, fieldOf(key))) continue;
    // The value of a misspelled key has no effect, but is checked so that its errors are reported in the same run.
    const checked = conformTree(document, child, required(field), child.field ?? fieldOf(key));
    entries.set(key, key === written ? checked : { ...checked, rejected: true });
  }
  const needed = [...fields].filter(([, field]) => !(field instanceof z.ZodOptional)).map(([key]) => key);
  for (const key of needed.filter((name) => !entries.has(name))) {
    document.report.error('config-invalid-value', tree.where, `${fieldOf(key)} is missing.`);
  }
  return { ...tree, entries, rejected: needed.some((key) => !entries.has(key) || entries.get(key)?.rejected) };
}

function conformTree(document: Document, written: Tree, schema: z.ZodType, field: string): Tree {
  if (written.rejected) return written;
  const converted = (document.isOld && argumentsFromMapping(written, field)) || written;
  const correction = correctionOf(converted, schema, field);
  const tree = conformNode(document, { ...(correction?.meant ?? converted), field }, schema);
  if (correction && !tree.rejected) {
    const name = field.replace(/(?<=extraArgs\..*)\.value$/i, '');
    document.report.warn('config-slip', tree.where, `${name} ${correction.problem}.`, correction.fix);
  }
  return tree;
}

function conformNode(document: Document, tree: Tree, schema: z.ZodType): Tree {
  const field = tree.field ?? '';
  if (schema instanceof z.ZodObject && tree.type === 'mapping') return conformFields(document, tree, schema);
  if (schema instanceof z.ZodRecord && tree.type === 'mapping') {
    const values = required(schema.valueType);
    for (const [key, item] of tree.entries)
      tree.entries.set(key, conformTree(document, item, values, `${field}.${key}`));
    return tree;
  }
  if (schema instanceof z.ZodArray && tree.type === 'list') {
    const element = required(schema.element);
    // Templates leave empty items behind.
    const items = tree.items.flatMap((item, index) =>
      isNull(item) || textOf(item) === '' ? [] : conformTree(document, item, element, itemField(field, item, index)),
    );
    return { ...tree, items };
  }
  return conformValue(document, tree, schema);
}

/** Afterwards the document's contents have the type of its kind, and every invalid value has been reported. */
export function conform(document: Document): void {
  document.tree.entries = conformFields(document, document.tree, KINDS[document.kind].schema).entries;
}
