// What a change sets out from and what it aims at, and the three-way merge of one document between the two.
import { changes, type IsUnset } from '../../merge/changes.ts';
import { mergeThreeWay, type Versions } from '../../merge/three-way.ts';
import type { NodeSettings } from '../../model/config.ts';
import { isObject, toJson, type Difference, type JsonObject } from '../../model/json.ts';
import { attemptRead } from '../../model/read.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { Generated } from '../../state/journal.ts';
import { replaceAddress } from '../moved.ts';

export interface Target {
  to: NodeSettings;
  /** What the settings made when each document was last written. */
  recorded: Generated;
  /** The same for an attempt that has not finished. */
  pending: Generated;
  /** The settings from which the documents may have been made. Where there is no record, the first stands in for it. */
  earlier: NodeSettings[];
  /** Stands in for the first where that may be newer than the documents, and holds only what is sure to be as old. */
  certain?: NodeSettings;
  /** Whether images move to another version. Otherwise each keeps the one that it has. */
  isUpgrade: boolean;
  /** The node's old and new address, if it moves. */
  move?: [from: string, to: string];
  discardEdits: boolean;
  /** Whether the proxy variables that the pods have give way, whoever wrote them. */
  replacesProxy?: boolean;
  /** For a restore: by path, the texts that take the place of what the settings make. */
  replacements?: Map<string, string>;
}

export interface MergeResult<Document> {
  /** A file's path, or an object's kind and name. */
  name: string;
  /** Absent where there is none, or it cannot be parsed. */
  current?: Document;
  /** What the new settings make. */
  generated: JsonObject;
  /** That, with the edits that stay. */
  result: Document;
  /** From `current` to `result`. */
  changes: Difference[];
  /** From `generated` to what the operator made of it. */
  edits: Difference[];
  conflicts: Difference[];
}

export interface PlannedFile<Document = JsonObject> extends MergeResult<Document> {
  /** The text that was found. */
  text?: string;
  /** The text to write. Absent where the meaning stays. */
  content?: string;
}

type Bases = Pick<Versions, 'base' | 'otherBases'>;

export function replacementOf({ replacements }: Target, path: string): JsonObject | undefined {
  const document = tryFromYaml(replacements?.get(path));
  return isObject(document) ? document : undefined;
}

/** What `make` gave for this document before. */
export async function basesOf(
  { recorded, pending, earlier: known, certain }: Target,
  name: string,
  make: (settings: NodeSettings) => Promise<object>,
): Promise<Bases> {
  const earlier = certain && !recorded[name] && known.length > 0 ? [certain, ...known] : known;
  const unpatched = (settings: NodeSettings): Promise<object> => make({ ...settings, patchesDirectory: undefined });
  // The old patches may be gone, and then all that they added counts as an edit, and stays.
  const made = earlier.map(async (settings) => (await attemptRead(() => make(settings))).value ?? unpatched(settings));
  // Without a record, nothing tells whether a patch was there when the document was written.
  const others = (await Promise.all([...made, ...(recorded[name] ? [] : earlier.map(unpatched))])).map(toJson);
  return { base: recorded[name] ?? others[0], otherBases: [...others, ...(pending[name] ? [pending[name]] : [])] };
}

export function atNewAddress<Value>(value: Value, move: Target['move']): Value {
  return move && value !== undefined ? (JSON.parse(replaceAddress(JSON.stringify(value), ...move)) as Value) : value;
}

export function mergeDocument(
  { move, discardEdits }: Pick<Target, 'move' | 'discardEdits'>,
  name: string,
  { base, otherBases = [], current, next }: Bases & { current?: JsonObject; next: JsonObject },
  isUnset?: IsUnset,
): MergeResult<JsonObject> {
  const versions = {
    base: atNewAddress(base, move),
    otherBases: atNewAddress(otherBases, move),
    // An edit that names the node's address follows it.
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
