// Values in the wrong form that can mean only one thing.
import * as z from 'zod';
import { isNull, mapping, scalar, textOf, type List, type Scalar, type Tree } from './reader/tree.ts';
import { quote, withoutSecret } from './report.ts';
import { required } from './schema/kinds.ts';

interface Correction {
  meant: Tree;
  /** Follows the field's name. */
  problem: string;
  fix: string;
}

const ARGUMENTS = /extraArgs$/i;
const URL_OF_HOST = /^https:\/\/([^/]+)\/?$/;

function asRfc3339(time: string): string {
  return time.replace(/^([\d-]{10}) (?=\d)/, '$1T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2');
}

/** By field: other spellings that people use, and how to get the value from them. */
const SPELLINGS: [RegExp, (text: string) => string, string][] = [
  [/(controlPlane|apiServer)Endpoint$/, (text) => text.replace(URL_OF_HOST, '$1'), 'is a URL, but must be host:port'],
  [/criSocket$/, (text) => text.replace(/^(unix:)?\/(?!\/)/, 'unix:///'), 'lacks the unix:// prefix'],
  [/\.(expires|timeAdded)$/, asRfc3339, 'is not in RFC 3339 format'],
  [/Subnet$/, (text) => text.replaceAll(/\s*,\s*/g, ',').trim(), 'has a space beside a range'],
  [/imageRepository$/, (text) => text.replace(/\/+$/, ''), 'ends in a slash'],
  [/extraArgs\..*\.name$/i, (text) => text.replace(/^--?/, ''), 'starts with a dash'],
];

function argument(name: string, value: Tree): Tree {
  return mapping(Object.entries({ name: scalar(name, value.where), value }), value.where);
}

/** The form of v1beta3 and before. */
export function argumentsFromMapping(tree: Tree, field: string): List | undefined {
  if (tree.type !== 'mapping' || !ARGUMENTS.test(field)) return undefined;
  // A list item without its dash.
  if (tree.entries.size === 2 && tree.entries.has('name') && tree.entries.has('value')) return undefined;
  const items = [...tree.entries].map(([name, value]) => argument(name, value));
  return { type: 'list', items, where: tree.where };
}

function listForm(item: Tree | undefined): string {
  const [name = 'NAME', value = 'VALUE'] = item?.type === 'mapping' ? [...item.entries.values()].map(textOf) : [];
  return `- {name: ${name}, value: ${quote(withoutSecret(name, value))}}`;
}

/** `- --name=value` and `- name: value`. */
function argumentFromItem(item: Tree): Tree {
  const [, name, value = ''] = /^-{0,2}([^\s=]+)=(.*)$/s.exec(textOf(item) ?? '') ?? [];
  if (name) return argument(name, scalar(value, item.where));
  const [only, ...more] = item.type === 'mapping' ? item.entries : [];
  return only && more.length === 0 && !['name', 'value'].includes(only[0]) ? argument(...only) : item;
}

function listCorrection(tree: Tree, element: z.ZodType, field: string): Correction | undefined {
  const mapped = argumentsFromMapping(tree, field);
  if (mapped) {
    const fix = `Write each argument as an item: ${listForm(mapped.items[0])}`;
    return { meant: mapped, problem: 'is a mapping, but v1beta4 expects a list', fix };
  }
  if (tree.type === 'list') {
    const items = ARGUMENTS.test(field) ? tree.items.map(argumentFromItem) : tree.items;
    const changed = items.find((item, index) => item !== tree.items[index]);
    const fix = `Write each argument as: ${listForm(changed)}`;
    return changed && { meant: { ...tree, items }, problem: 'has items without name and value', fix };
  }
  const fits =
    tree.type === 'mapping'
      ? element instanceof z.ZodObject && tree.entries.size > 0
      : !(element instanceof z.ZodObject);
  if (!fits) return undefined;
  const parts = textOf(tree)?.split(',') ?? [];
  const items =
    parts.length > 1 ? parts.map((part) => scalar(part.trim(), tree.where)) : [{ ...tree, field: undefined }];
  const meant: List = { type: 'list', items, where: tree.where };
  return { meant, problem: 'is a single value, but must be a list', fix: 'Start each item with a dash.' };
}

function rewrite(tree: Tree, field: string, value: string | number | boolean, problem: string): Correction {
  const shown = typeof value === 'string' ? quote(withoutSecret(field, value)) : value;
  return { meant: scalar(value, tree.where), problem, fix: `Write ${shown}.` };
}

function stringCorrection(tree: Scalar, field: string): Correction | undefined {
  if (typeof tree.value !== 'string')
    return rewrite(tree, field, tree.text, `is a ${typeof tree.value} without quotes, but must be a string`);
  for (const [pattern, strip, problem] of SPELLINGS) {
    if (pattern.test(field) && strip(tree.text) !== tree.text) return rewrite(tree, field, strip(tree.text), problem);
  }
  return undefined;
}

function quotedCorrection(tree: Scalar, schema: z.ZodType, field: string): Correction | undefined {
  const text = tree.text.toLowerCase();
  const problem = `is in quotes, but must be a ${schema.type}`;
  if (schema.type === 'number' && /^[1-9]\d{0,8}$/.test(text)) return rewrite(tree, field, Number(text), problem);
  const isBoolean = schema.type === 'boolean' && /^(true|false)$/.test(text);
  return isBoolean ? rewrite(tree, field, text === 'true', problem) : undefined;
}

export function correctionOf(tree: Tree, schema: z.ZodType, field: string): Correction | undefined {
  if (schema instanceof z.ZodArray) return listCorrection(tree, required(schema.element), field);
  if (tree.type === 'list' && field.endsWith('Subnet') && tree.items.length > 0 && tree.items.every(textOf)) {
    return rewrite(tree, field, tree.items.map(textOf).join(','), 'is a list, but must be a string');
  }
  if (isNull(tree) && field.includes('.labels.')) return rewrite(tree, field, '', 'has no value');
  if (tree.type !== 'scalar' || tree.value === null) return undefined;
  if (schema.type === 'string') return stringCorrection(tree, field);
  return typeof tree.value === 'string' ? quotedCorrection(tree, schema, field) : undefined;
}
