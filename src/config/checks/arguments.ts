import type { Argument } from '../../model/config.ts';
import { dig } from '../../model/json.ts';
import { completeArguments } from '../defaults.ts';
import type { Document } from '../document.ts';
import type { Path } from '../reader/tree.ts';

export type PlacedArgument = Argument & { path: Path };

export function argumentsAt(document: Document, path: Path): PlacedArgument[] {
  const list = (dig(document.contents(), ...path.split('.')) ?? []) as Argument[];
  return completeArguments(list).map((argument, index) => ({ ...argument, path: `${path}.${index}` }));
}
