// The old and new settings of a change, and the three-way merge of one document between them.
import { changes, type IsUnset } from '../../merge/changes.ts';
import { mergeThreeWay, type Versions } from '../../merge/three-way.ts';
import type { NodeSettings } from '../../model/config.ts';
import { isObject, toJson, type Difference, type JsonObject } from '../../model/json.ts';
import { attemptRead } from '../../model/read.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { NodeContext } from '../../node/context.ts';
import type { Generated } from '../../state/journal.ts';
import { replaceAddress } from '../moved.ts';

export type PlanContext = Pick<NodeContext, 'host' | 'init' | 'origins'>;

export interface Target {
  to: NodeSettings;
  /** What was generated for each document when it was last written. */
  recorded: Generated;
  /** The same for an attempt that has not finished. */
  pending: Generated;
  /** The settings from which the documents may have been generated. Without a record, the first is the merge base. */
  earlier: NodeSettings[];
  /** Replaces `earlier[0]` as the base if that may be newer than the documents. It omits what may have been added. */
  safeBase?: NodeSettings;
  /** Whether image versions change. Otherwise each image keeps its tag. */
  isUpgrade: boolean;
  /** The node's old and new address, if it moves. */
  move?: [from: string, to: string];
  discardEdits: boolean;
  /** Whether the pods' proxy variables are replaced, even if they were set by hand. */
  replacesProxy?: boolean;
  /** For a restore: file contents by path, used instead of what the settings generate. */
  replacements?: Map<string, string>;
}

export interface MergeResult<Document> {
  /** A file's path, or an object's kind and name. */
  name: string;
  /** Absent where there is none, or it cannot be parsed. */
  current?: Document;
  /** What the new settings generate. */
  generated: JsonObject;
  /** `generated` with the manual edits that are kept. */
  result: Document;
  /** From `current` to `result`. */
  changes: Difference[];
  /** The manual edits, as differences from `generated`. */
  edits: Difference[];
  conflicts: Difference[];
}

export interface PlannedFile<Document = JsonObject> extends MergeResult<Document> {
  /** The text that was found. */
  text?: string;
  /** The text to write. Absent if the content is equivalent. */
  content?: string;
}

type Bases = Pick<Versions, 'base' | 'otherBases'>;
export type Documents = Omit<Versions, 'current' | 'next'> & { current?: JsonObject; next: JsonObject };

export function replacementOf({ replacements }: Target, path: string): JsonObject | undefined {
  const document = tryFromYaml(replacements?.get(path));
  return isObject(document) ? document : undefined;
}

/** The merge bases of a document: what `make` generated for it earlier. */
export async function basesOf(
  { recorded, pending, earlier: known, safeBase }: Target,
  name: string,
  make: (settings: NodeSettings) => Promise<object>,
): Promise<Bases> {
  const earlier = safeBase && !recorded[name] && known.length > 0 ? [safeBase, ...known] : known;
  const unpatched = (settings: NodeSettings): Promise<object> => make({ ...settings, patchesDirectory: undefined });
  // The old patches may be gone. Everything they added then counts as a manual edit and is kept.
  const made = earlier.map(async (settings) => (await attemptRead(() => make(settings))).value ?? unpatched(settings));
  // Without a record, it is unknown whether the patches existed when the document was written.
  const others = (await Promise.all([...made, ...(recorded[name] ? [] : earlier.map(unpatched))])).map(toJson);
  return { base: recorded[name] ?? others[0], otherBases: [...others, ...(pending[name] ? [pending[name]] : [])] };
}

export function atNewAddress<Value>(value: Value, move: Target['move']): Value {
  return move && value !== undefined ? (JSON.parse(replaceAddress(JSON.stringify(value), ...move)) as Value) : value;
}

export function mergeDocument(
  { move, discardEdits }: Pick<Target, 'move' | 'discardEdits'>,
  name: string,
  { base, otherBases = [], current, next }: Documents,
  isUnset?: IsUnset,
): MergeResult<JsonObject> {
  const versions = {
    base: atNewAddress(base, move),
    otherBases: atNewAddress(otherBases, move),
    // A manual edit that contains the node's address gets the new address.
    current: atNewAddress(current, move) ?? next,
    next,
  };
  const { value, conflicts } = mergeThreeWay(versions, isUnset);
  const result = discardEdits ? next : (value as JsonObject);
  return {
    name,
    current,
    generated: next,
    result,
    changes: changes(current, result, isUnset),
    edits: changes(next, value, isUnset),
    conflicts: discardEdits ? [] : conflicts,
  };
}

/** Merges an object in the cluster. Its manual edits are not reported, and only those in conflict can be discarded. */
export function mergeObject(name: string, versions: Documents, isUnset: IsUnset): MergeResult<JsonObject> {
  const { current, next } = versions;
  const { value, conflicts } = mergeThreeWay({ ...versions, current: current ?? next }, isUnset);
  const result = value as JsonObject;
  return { name, current, generated: next, result, changes: changes(current, result, isUnset), edits: [], conflicts };
}
