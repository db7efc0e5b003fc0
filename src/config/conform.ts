// Validates a document against its schema. zod checks each value; the walk is ours, so that it can correct mistakes,
// continue after an error, and keep every value's line.
import * as z from 'zod';
import { componentKey, type Subject } from './component-keys.ts';
import { argumentsFromMapping, correctionOf } from './corrections.ts';
import { itemField, type Document } from './document.ts';
import { isNull, textOf, type Mapping, type Tree } from './reader/tree.ts';
import { fieldName, quote, withoutSecret } from './report.ts';
import { rightForm } from './right-form.ts';
import { fieldsOf, isComponentKind, KINDS, required } from './schema/kinds.ts';
import { durationOf } from './schema/values.ts';
import { closestWord, placeOf, simplify } from './suggest.ts';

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
  if (withoutSecret(field, '')) return '';
  return `, not ${typeof tree.value === 'string' ? quote(tree.text) : tree.value}`;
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
  const fix = isComponentKind(document.kind) ? rightForm(tree, schema) : undefined;
  return reject(document, tree, mistyped ? `must be ${TYPE_NAMES[schema.type]}` : issue.message, fix);
}

/** Returns the key that was most likely meant, if it is one of this mapping's. */
function refuseKey(document: Document, parent: string, key: string, tree: Tree, known: string[]): string | undefined {
  const field = fieldName(parent, key);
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

/** Nothing is dropped, not even an empty value: to the kubelet, `resolvConf: ""` is not the default. */
function conformComponentFields(subject: Subject, tree: Mapping, schema: z.ZodObject): Mapping {
  const fields = fieldsOf(schema);
  const entries = [...tree.entries].map(([written, child]): [string, Tree] => {
    const key = componentKey(subject, tree, [written, child], fields);
    const field = fields.get(key);
    return [key, field ? conformTree(subject, child, required(field), fieldName(tree.field ?? '', key)) : child];
  });
  return { ...tree, entries: new Map(entries) };
}

function conformFields(subject: Subject, tree: Mapping, schema: z.ZodObject): Mapping {
  const { document } = subject;
  if (isComponentKind(document.kind)) return conformComponentFields(subject, tree, schema);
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
    // `backups:` with its fields commented out still asks for backups.
    if (document.kind === 'NodebootConfiguration' && key === 'backups' && isNull(child)) {
      entries.set(key, { type: 'mapping', entries: new Map(), where: child.where });
      continue;
    }
    const unset = !child.rejected && (isNull(child) || (textOf(child) === '' && key !== 'value'));
    if (unset || isZeroTimeout(document, child, fieldOf(key))) continue;
    // The value of a misspelled key has no effect, but is checked so that its errors are reported in the same run.
    const checked = conformTree(subject, child, required(field), child.field ?? fieldOf(key));
    entries.set(key, key === written ? checked : { ...checked, rejected: true });
  }
  const needed = [...fields].filter(([, field]) => !(field instanceof z.ZodOptional)).map(([key]) => key);
  for (const key of needed.filter((name) => !entries.has(name))) {
    document.report.error('config-invalid-value', tree.where, `${fieldOf(key)} is missing.`);
  }
  return { ...tree, entries, rejected: needed.some((key) => !entries.has(key) || entries.get(key)?.rejected) };
}

function conformTree(subject: Subject, written: Tree, schema: z.ZodType, field: string): Tree {
  const { document } = subject;
  if (written.rejected) return written;
  // A component's values are passed on as they are written, or refused.
  if (isComponentKind(document.kind)) {
    return isNull(written) ? written : conformNode(subject, { ...written, field }, schema);
  }
  if (schema instanceof z.ZodUnion) {
    const options = schema.options.map(required);
    const fitting = options.find((option) => option instanceof z.ZodObject === (written.type === 'mapping'));
    if (fitting) return conformTree(subject, written, fitting, field);
  }
  const converted = (document.isOld && argumentsFromMapping(written, field)) || written;
  const correction = correctionOf(converted, schema, field);
  const tree = conformNode(subject, { ...(correction?.meant ?? converted), field }, schema);
  if (correction && !tree.rejected) {
    const name = field.replace(/(?<=extraArgs\..*)\.value$/i, '');
    document.report.warn('config-slip', tree.where, `${name} ${correction.problem}.`, correction.fix);
  }
  return tree;
}

function conformNode(subject: Subject, tree: Tree, schema: z.ZodType): Tree {
  const { document } = subject;
  const field = tree.field ?? '';
  if (schema instanceof z.ZodObject && tree.type === 'mapping') return conformFields(subject, tree, schema);
  if (schema instanceof z.ZodRecord && tree.type === 'mapping') {
    const values = required(schema.valueType);
    for (const [key, item] of tree.entries)
      tree.entries.set(key, conformTree(subject, item, values, `${field}.${key}`));
    return tree;
  }
  if (schema instanceof z.ZodArray && tree.type === 'list') {
    const element = required(schema.element);
    // Templates leave empty items behind.
    const isLeftOver = (item: Tree): boolean =>
      !isComponentKind(document.kind) && (isNull(item) || textOf(item) === '');
    const items = tree.items.flatMap((item, index) =>
      isLeftOver(item) ? [] : conformTree(subject, item, element, itemField(field, item, index)),
    );
    return { ...tree, items };
  }
  return conformValue(document, tree, schema);
}

/** Afterwards the document's contents have the type of its kind, and every invalid value has been reported. */
export function conform(document: Document, version?: string): void {
  document.tree.entries = conformFields({ document, version }, document.tree, KINDS[document.kind].schema).entries;
}
