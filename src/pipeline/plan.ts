import { closest } from 'fastest-levenshtein';
import type { Origin } from '../model/config.ts';
import { invalid } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import type { Phase, Step, Workflow } from './phase.ts';

export interface Selection {
  /** A phase or group that is asked for by name. Without it, all. */
  only?: string;
  skip?: string[];
  /** More to skip, with the reason for each. */
  needless?: Record<string, string>;
  serial?: boolean;
}

export interface PlannedStep<C> {
  path: string;
  step: Step<C>;
  /** The steps that it comes straight after, whether or not they are in this run. */
  after: string[];
  /** `outside` is not asked for, and a skipped one is struck out. Neither runs, and both pass their order on. */
  role: 'run' | 'outside' | { skipped: string };
}

export interface PhaseEntry<C> {
  path: string;
  phase: Phase<C>;
  /** Its own edges and those of the groups around it. */
  after: string[];
}

/** Every phase and group of a tree, in declared order. */
export function flatten<C>(phases: Phase<C>[], parent?: PhaseEntry<C>): PhaseEntry<C>[] {
  return phases.flatMap((phase) => {
    const path = parent ? `${parent.path}/${phase.name}` : phase.name;
    const entry = { path, phase, after: [...(parent?.after ?? []), ...(phase.after ?? [])] };
    return [entry, ...('phases' in phase ? flatten(phase.phases, entry) : [])];
  });
}

/** Whether a name means this path: itself, a group around it, or that group's `all`. */
export function covers(name: string, path: string): boolean {
  const group = name.replace(/\/all$/, '');
  return path === group || path.startsWith(`${group}/`);
}

/** Refuses a name that is not in the tree. A command asks before any work starts, and says where the name came from. */
export function checkSelection<C>(workflow: Workflow<C>, { only, skip = [] }: Selection, origins: Origin[] = []): void {
  const paths = flatten(workflow.phases).map(({ path }) => path);
  const unknown = [...skip, ...(only ? [only] : [])].find((name) => !paths.some((path) => covers(name, path)));
  if (unknown === undefined) return;
  const where = origins.find(({ field, value }) => field.endsWith('skipPhases') && value === unknown)?.where;
  throw invalid(
    'usage',
    `${where ? `${where}: skipPhases: ` : ''}\`nodeboot ${workflow.command}\` has no phase "${unknown}".`,
    {
      remedies: [advice(`The nearest is "${closest(unknown, paths)}".`)],
    },
  );
}

export function plan<C>(workflow: Workflow<C>, { only, skip = [], needless = {} }: Selection = {}): PlannedStep<C>[] {
  checkSelection(workflow, { only, skip });
  const steps = flatten(workflow.phases).flatMap(({ path, phase, after }) =>
    'run' in phase ? [{ path, step: phase, after }] : [],
  );
  const roleOf = (path: string): PlannedStep<C>['role'] => {
    if (only !== undefined && !covers(only, path)) return 'outside';
    if (skip.some((name) => covers(name, path))) return { skipped: 'named in --skip-phases' };
    const reason = Object.entries(needless).find(([name]) => covers(name, path))?.[1];
    return reason === undefined ? 'run' : { skipped: reason };
  };
  const paths = steps.map(({ path }) => path);
  const stepsOf = (edge: string): string[] => {
    const name = edge.replace(/\?$/, '');
    const found = paths.filter((path) => covers(name, path));
    if (found.length === 0 && name === edge) throw new Error(`${workflow.command} has no phase "${name}" to wait for`);
    return found;
  };
  const stray = Object.keys(workflow.heldBack ?? {}).find((path) => !paths.includes(path));
  if (stray) throw new Error(`${workflow.command} has no phase "${stray}" to hold back`);
  return steps.map(({ path, step, after }) => ({
    path,
    step,
    after: [...new Set([...after, ...(workflow.heldBack?.[path] ?? [])].flatMap(stepsOf))],
    role: roleOf(path),
  }));
}
