import { CLUSTER_FLAG_FIELDS, fieldsFromFlags, NODE_FLAG_FIELDS } from '../../config/from-flags.ts';
import type { Observer } from '../../host/context.ts';
import type { Argument, NodeSettings } from '../../model/config.ts';
import { infoFinding } from '../../model/finding.ts';
import { dig, sameMeaning, type JsonObject } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import type { LoadedReconfigure } from './input.ts';

/** The path of a configuration field in the settings, and the argument's name if it is an `extraArgs` entry. */
function placeOf(field: string): { path: string[]; argument?: string } {
  if (field === 'patches.directory') return { path: ['patchesDirectory'] };
  const [list = '', argument] = field.split(/(?<=xtraArgs)\./);
  const [first = '', ...rest] = list.split('.');
  return { path: first === 'nodeRegistration' ? ['node', ...rest] : ['cluster', first, ...rest], argument };
}

/** Copies the field from `current`, and returns whether that changed anything. */
function carryOver(current: NodeSettings, settings: NodeSettings, field: string): boolean {
  const { path, argument } = placeOf(field);
  const [had, has] = [dig(current, ...path), dig(settings, ...path)];
  const named = (list: unknown, isIt: boolean): Argument[] =>
    ((list ?? []) as Argument[]).filter(({ name }) => (name === argument) === isIt);
  if (argument === undefined && (had === undefined || sameMeaning(had, has))) return false;
  if (argument !== undefined && sameMeaning(named(had, true), named(has, true))) return false;
  const value = argument === undefined ? had : [...named(has, false), ...named(had, true)];
  Object.assign(dig(settings, ...path.slice(0, -1)) as JsonObject, { [path.at(-1) ?? '']: value });
  return true;
}

/** Keeps the values that flags once set, unless the file sets them. Without a record, any flag may have been used. */
export function withFlagValues<Settings extends NodeSettings>(
  { report }: Observer,
  current: NodeSettings,
  wanted: Settings,
  input: LoadedReconfigure,
): Settings {
  const settings = structuredClone(wanted);
  const known = current.fieldsFromFlags ?? [...CLUSTER_FLAG_FIELDS, ...NODE_FLAG_FIELDS];
  const unnamed = known.filter((field) => !input.names(field));
  const kept = unnamed.filter((field) => carryOver(current, settings, field));
  if (kept.length > 0) {
    const cause = `The file does not set ${kept.join(', ')}, which may have come from a flag, so the current value is kept.`;
    const remedies = [advice('To remove a value, set its field to empty in the file, such as `certSANs: []`.')];
    report(infoFinding('setting-kept', cause, { remedies }));
  }
  return { ...settings, fieldsFromFlags: [...new Set([...unnamed, ...fieldsFromFlags(input.origins)])] };
}
