import { parse, parseDocument, stringify, type Document } from 'yaml';
import { remember } from './remember.ts';

// Kubernetes reads YAML 1.1, in which `on` is a boolean and `0644` is octal.
const version = '1.1';

const PARSING: Parameters<typeof parseDocument>[1] = {
  version,
  logLevel: 'error',
  // A timestamp is a string in JSON, which is what these documents stand for.
  customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !tag.tag.endsWith(':timestamp')),
};

const parsed = remember((text): unknown => parse(text, PARSING));

export const YAML_LAYOUT = { lineWidth: 0, indentSeq: false };

export function toYaml(value: unknown): string {
  return stringify(value, { version, ...YAML_LAYOUT, aliasDuplicateObjects: false });
}

/** With sorted keys, so that equal documents give equal text. */
export function toSortedYaml(value: unknown): string {
  return stringify(value, { version, ...YAML_LAYOUT, aliasDuplicateObjects: false, sortMapEntries: true });
}

/** For files that programs wrote. What people write goes through `src/config`, which reports lines. */
export function fromYaml(text: string): unknown {
  return structuredClone(parsed(text));
}

/** With its comments, for changing a file in place. */
export function parseYamlDocument(text: string): Document {
  return parseDocument(text, PARSING);
}

export function tryFromYaml(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : fromYaml(text);
  } catch {
    return undefined;
  }
}
