// How to write a value that has the wrong type.
import * as z from 'zod';
import { correctionOf } from './corrections.ts';
import { toJson, type Tree } from './reader/tree.ts';
import { withoutSecret } from './report.ts';
import { fieldsOf, required } from './schema/kinds.ts';

const MAX_LENGTH = 200;

function exampleOf(schema: z.ZodType): string {
  if (schema instanceof z.ZodArray) return `[${exampleOf(required(schema.element))}]`;
  if (schema instanceof z.ZodRecord) return `{NAME: ${exampleOf(required(schema.valueType))}}`;
  if (schema instanceof z.ZodObject) {
    const some = [...fieldsOf(schema)].slice(0, 2);
    return `{${some.map(([key, field]) => `${key}: ${exampleOf(required(field))}`).join(', ')}}`;
  }
  const examples = schema.meta()?.['examples'];
  if (Array.isArray(examples)) return String(examples[0]);
  return schema.type === 'boolean' ? 'true' : schema.type === 'number' ? 'NUMBER' : '"TEXT"';
}

/** The user's own value in the right form, where that is clear, and otherwise an example. */
export function rightForm(tree: Tree, schema: z.ZodType): string {
  const field = tree.field ?? '';
  const meant = correctionOf(tree, schema, field)?.meant;
  const own =
    meant && schema.safeParse(toJson(meant)).success && !withoutSecret(field, '') ? JSON.stringify(toJson(meant)) : '';
  return own && own.length <= MAX_LENGTH ? `Write ${own}.` : `Write it in the form ${exampleOf(schema)}.`;
}
