import { editYaml } from '../../merge/edit-yaml.ts';
import { messageOf, refused, type Failure } from '../../model/failure.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { fromYaml, toYaml } from '../../model/yaml.ts';
import type { Target, MergeResult, PlannedFile } from './target.ts';

export function unparsable(path: string, why: string): Failure {
  return refused('file-unparsable', `${path} cannot be parsed, so its manual edits cannot be kept: ${why}`, {
    remedies: [advice('Correct the file, or add --discard-edits to generate it again from the configuration.')],
  });
}

/** Undefined if there is no file, or if it is unparsable and will be discarded or restored anyway. */
export function parseFile(
  { discardEdits, replacements }: Pick<Target, 'discardEdits' | 'replacements'>,
  path: string,
  text: string | undefined,
  isExpectedKind: (document: JsonObject) => boolean = () => true,
): JsonObject | undefined {
  if (text === undefined) return undefined;
  let why = 'it does not contain the expected kind of document.';
  try {
    const document = fromYaml(text);
    if (isObject(document) && isExpectedKind(document)) return document;
  } catch (error) {
    why = messageOf(error).split(/:?\n/)[0] ?? '';
  }
  if (discardEdits || replacements) return undefined;
  throw unparsable(path, why);
}

export function asYamlFile(outcome: MergeResult<JsonObject>, text: string | undefined): PlannedFile {
  const { current, result, changes } = outcome;
  if (text === undefined || !current) return { ...outcome, text, content: toYaml(result) };
  return { ...outcome, text, content: changes.length > 0 ? editYaml(text, result) : undefined };
}
