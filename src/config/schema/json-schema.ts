import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { KIND_NAMES, KINDS, type Kind } from './kinds.ts';

/** Go reads a null or an empty string as a field that was left out, and kubeadm prints both. */
function allowUnset(schema: z.core.JSONSchema.BaseSchema): void {
  for (const [key, field] of Object.entries(schema.properties ?? {})) {
    if (typeof field !== 'object' || schema.required?.includes(key)) continue;
    if (field.pattern) field.pattern = `^$|${field.pattern}`;
    if (field.enum) field.enum = [...field.enum, '', null];
    if (field.anyOf) field.anyOf = [...field.anyOf, { type: 'null' }];
    else Object.assign(field, { type: [field.type, 'null'].flat() });
  }
}

function definitionOf(kind: Kind): JsonObject {
  const schema: z.ZodObject = KINDS[kind].schema;
  const document = schema.extend({
    apiVersion: z.literal(KINDS[kind].apiVersion),
    kind: z.literal(kind),
    metadata: z.looseObject({}).optional(),
  });
  const json = JSON.stringify(z.toJSONSchema(document, { target: 'draft-7' }));
  return JSON.parse(json, (key, item: unknown) => {
    if (typeof item === 'object' && item !== null && 'properties' in item) {
      allowUnset(item as z.core.JSONSchema.BaseSchema);
    }
    return key === '$schema' ? undefined : item;
  }) as JsonObject;
}

/** For editors. It describes one document, of any kind, in the current version. */
export function configurationSchema(): JsonObject {
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'nodeboot configuration',
    type: 'object',
    required: ['apiVersion', 'kind'],
    properties: { kind: { enum: KIND_NAMES } },
    allOf: KIND_NAMES.map((kind) => ({
      if: { properties: { kind: { const: kind } }, required: ['kind'] },
      // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
      then: { $ref: `#/definitions/${kind}` },
    })),
    definitions: Object.fromEntries(KIND_NAMES.map((kind) => [kind, definitionOf(kind)])),
  };
}
