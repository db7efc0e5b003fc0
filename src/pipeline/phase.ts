import type { Observer } from '../host/context.ts';
import type { Outcome } from '../model/outcome.ts';

interface PhaseRecord {
  /** kubeadm's name for it, where kubeadm has one. */
  name: string;
  summary: string;
  /**
   * Paths from the workflow's root, such as `certs/ca`; a group stands for all its phases. They order the phases of
   * this run, through skipped ones too, and pull in no others. Each must be in the workflow, unless it is `optional`.
   */
  after?: string[];
}

/** Looks at what is there, changes what differs, and says which it was. It never prints. */
export interface Step<C> extends PhaseRecord {
  run(this: void, context: C & Observer): Promise<Outcome>;
}

export interface Group<C> extends PhaseRecord {
  phases: Phase<C>[];
}

export type Phase<C> = Step<C> | Group<C>;

export interface Workflow<C> {
  /** The command that runs it, such as `init` or `upgrade apply`. */
  command: string;
  /** In the order in which they are shown, and in which `--serial` runs them where the edges allow. */
  phases: Phase<C>[];
  /** More edges, by path, that are there only for speed: each of these phases would work if it started sooner. */
  heldBack?: Record<string, string[]>;
}

/** An edge of a shared phase, to one that some of its workflows lack. */
export function optional(path: string): string {
  return `${path}?`;
}

/** The same phase with more edges. A phase states what it always needs, and a workflow adds its own order. */
export function after<C>(paths: string[], phase: Phase<C>): Phase<C> {
  return { ...phase, after: [...(phase.after ?? []), ...paths] };
}

/** The same tree with each `run` wrapped: to guard it, or to give it a context that takes time to make. */
export function wrapped<Outer, Inner>(
  phase: Phase<Inner>,
  wrap: (context: Outer & Observer, run: Step<Inner>['run']) => Promise<Outcome>,
): Phase<Outer> {
  if ('run' in phase) return { ...phase, run: (context) => wrap(context, phase.run) };
  return { ...phase, phases: phase.phases.map((child) => wrapped(child, wrap)) };
}

/** A group of phases that were written for a workflow's root, so that their edges still find each other. */
export function nested<C>(group: Group<C>): Group<C> {
  const moved = (phase: Phase<C>): Phase<C> => ({
    ...phase,
    after: phase.after?.map((path) => `${group.name}/${path}`),
    ...('phases' in phase && { phases: phase.phases.map(moved) }),
  });
  return { ...group, phases: group.phases.map(moved) };
}

/** The same edges for each of these phases, for `heldBack`. */
export function each(phases: string[], edges: string[]): Record<string, string[]> {
  return Object.fromEntries(phases.map((path) => [path, edges]));
}
