import { closest } from 'fastest-levenshtein';
import type { Origin } from '../model/config.ts';
import { invalid } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import { extend, type Phase, type Step, type Workflow } from './phase.ts';

export interface Selection {
  /** Run only this phase or group. */
  only?: string;
  skip?: string[];
  /** More to skip, with the reason for each. */
  skipBecause?: Record<string, string>;
  /** Phases for a feature that was not asked for. They are not shown, unless `only` names them. */
  omit?: string[];
  serial?: boolean;
}

export interface PlannedStep<C> {
  path: string;
  step: Step<C>;
  /** Its direct dependencies, whether or not they are in this run. */
  after: string[];
  /** `outside` is omitted, or not selected by `only`. Like a skipped step it does not run, but still orders the others. */
  role: 'run' | 'outside' | { skipped: string };
}

/** Every phase and group of a tree, in declared order, each with the traits of the groups around it. */
export function flatten<C>(phases: Phase<C>[], prefix = ''): { path: string; phase: Phase<C> }[] {
  return phases.flatMap((phase) => {
    const entry = { path: prefix + phase.name, phase };
    if ('run' in phase) return entry;
    const { name: _name, summary: _summary, phases: children, ...traits } = phase;
    const inheriting = children.map((child) => extend(child, traits));
    return [entry, ...flatten(inheriting, `${entry.path}/`)];
  });
}

/** Whether `name` selects `path`: the path itself, a group that contains it, or that group's `all`. */
export function covers(name: string, path: string): boolean {
  const group = name.replace(/\/all$/, '');
  return path === group || path.startsWith(`${group}/`);
}

/** Rejects an unknown phase name. `origins` lets the message say where the name was given. */
function checkSelection<C>(workflow: Workflow<C>, { only, skip = [] }: Selection, origins: Origin[] = []): void {
  const paths = flatten(workflow.phases).map(({ path }) => path);
  const unknown = [...skip, ...(only ? [only] : [])].find((name) => !paths.some((path) => covers(name, path)));
  if (unknown === undefined) return;
  const where = origins.find(({ field, value }) => field.endsWith('skipPhases') && value === unknown)?.where;
  const cause = `${where ? `${where}: skipPhases: ` : ''}\`nodeboot ${workflow.command}\` has no phase "${unknown}".`;
  throw invalid('usage', cause, { remedies: [advice(`The nearest is "${closest(unknown, paths)}".`)] });
}

export function withImpliedSkips<C>({ phases }: Workflow<C>, skip: string[]): string[] {
  const implied = flatten(phases).filter(({ phase }) => skip.includes(phase.skippedWith ?? ''));
  return [...new Set([...skip, ...implied.map(({ path }) => path)])];
}

/** A phase that is run by name is never skipped by the configuration's `skipPhases`. */
export function select<C>(
  workflow: Workflow<C>,
  only: string | undefined,
  skip: string[],
  origins: Origin[],
): Selection {
  checkSelection(workflow, { only, skip }, origins);
  return { only, skip: withImpliedSkips(workflow, skip).filter((name) => only === undefined || !covers(name, only)) };
}

/** The paths of the steps that are shown as done when they have changed nothing. */
export function shownAsDone<C>({ phases }: Workflow<C>): string[] {
  return flatten(phases).flatMap(({ path, phase }) => (phase.isCheck || phase.showsAsDone ? path : []));
}

export function stepsToRun<C>(workflow: Workflow<C>, selection: Selection): PlannedStep<C>[] {
  return plan(workflow, selection).filter(({ role }) => role === 'run');
}

export function plan<C>(
  workflow: Workflow<C>,
  { only, skip = [], skipBecause = {}, omit = [] }: Selection = {},
): PlannedStep<C>[] {
  checkSelection(workflow, { only, skip });
  const steps = flatten(workflow.phases).flatMap(({ path, phase }) => ('run' in phase ? { path, step: phase } : []));
  const roleOf = (path: string): PlannedStep<C>['role'] => {
    if (only !== undefined && !covers(only, path)) return 'outside';
    if (only === undefined && omit.some((name) => covers(name, path))) return 'outside';
    if (skip.some((name) => covers(name, path))) return { skipped: 'named in --skip-phases' };
    const reason = Object.entries(skipBecause).find(([name]) => covers(name, path))?.[1];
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
  const checks = steps.filter(({ step }) => step.isCheck).map(({ path }) => path);
  return steps.map(({ path, step }) => {
    const edges = [step.isCheck ? [] : checks, step.after ?? [], workflow.heldBack?.[path] ?? []].flat();
    return { path, step, after: [...new Set(edges.flatMap(stepsOf))], role: roleOf(path) };
  });
}
