import { parseArguments } from '../model/arguments.ts';
import { isObject, sameMeaning, type Difference } from '../model/json.ts';
import { fieldOf, isEmptyOnPurpose, isItem, shapeOf, type Value } from './parts.ts';

/** Whether a value means the same as leaving its field out. */
export type IsUnset = (value: Value, path: string[]) => boolean;

export const isUnsetInObject: IsUnset = (value, path) =>
  value === '' || (value === false && path.at(-1) === 'readOnly');

function isFlag(path: string[]): boolean {
  return path.at(-1)?.startsWith('[--') === true;
}

/** Flags are compared by value, so `--a=b` equals `--a b`. */
function meaningOf(value: Value, path: string[], isUnset: IsUnset): Value {
  if (isFlag(path) && Array.isArray(value)) {
    const values = parseArguments(value.map(String)).map((argument) => argument.value);
    return values.length === 1 ? values[0] : values;
  }
  const isEmpty = value === null || (Array.isArray(value) && value.length === 0 && !isEmptyOnPurpose(path.at(-1)));
  return isEmpty || isUnset(value, path) ? undefined : value;
}

/** Where two documents differ in meaning. An item that only one of them has is one change. */
export function changes(before: Value, after: Value, isUnset = isUnsetInObject, path: string[] = []): Difference[] {
  const isWholeItem = isItem(path.at(-1) ?? '') && !(isObject(before) && isObject(after));
  const shape = isWholeItem ? undefined : shapeOf(path.at(-1), [before, after]);
  if (shape) {
    const [one, other] = [shape.split(before), shape.split(after)];
    return [...new Set([...one.keys(), ...other.keys()])].flatMap((key) =>
      changes(one.get(key), other.get(key), isUnset, [...path, key]),
    );
  }
  const [was, is] = [before, after].map((value) => meaningOf(value, path, isUnset));
  return sameMeaning(was, is) ? [] : [{ field: fieldOf(path), before: was, after: is }];
}
