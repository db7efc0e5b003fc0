import { editYaml } from '../../merge/edit-yaml.ts';
import { messageOf, refused, type Failure } from '../../model/failure.ts';
import { isObject, type JsonObject } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { fromYaml, toYaml } from '../../model/yaml.ts';
import type { Target, MergeResult, PlannedFile } from './target.ts';

export function unparsable(path: string, why: string): Failure {
  return refused('file-unparsable', `${path} cannot be parsed, so its edits could not be kept: ${why}`, {
    remedies: [advice('Correct the file. Or add --discard-edits, which makes it anew from the configuration.')],
  });
}

/** Undefined where there is no file, or one in ruins that is to be discarded or restored anyway. */
export function parseFile(
  { discardEdits, replacements }: Pick<Target, 'discardEdits' | 'replacements'>,
  path: string,
  text: string | undefined,
  isWhole: (document: JsonObject) => boolean = () => true,
): JsonObject | undefined {
  if (text === undefined) return undefined;
  let why = 'it is not the kind of document that belongs there.';
  try {
    const document = fromYaml(text);
    if (isObject(document) && isWhole(document)) return document;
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
