import type { Outcome } from '../model/outcome.ts';

/** Looks at what is there, changes what differs, and says which it was. It never prints. */
export type Run<C> = (this: void, context: C) => Promise<Outcome>;

/** All that commands and workflows need to know about a phase. What a group says holds for each of its phases. */
export interface Traits {
  /**
   * Paths from the workflow's root, such as `certs/ca`; a group stands for all its phases. They order the phases of
   * this run, through skipped ones too, and pull in no others. Each must be in the workflow, unless it is `optional`.
   */
  after?: string[];
  /** Flags that its own `phase` command takes, beside those that all phases of the workflow take. */
  flags?: string[];
  /** It runs before the first change. Nothing is recorded until it has passed. */
  isCheck?: boolean;
  /** A node that is set up one phase at a time counts as set up once each such phase has run. */
  isEssential?: boolean;
  /** If it fails during a change to a running node, the change is rolled back. */
  isReversible?: boolean;
  controlPlaneOnly?: boolean;
  /** Run by name it may overwrite an edit, so the node's files are copied first. */
  writesFiles?: boolean;
  /** It generates nothing from the cluster's settings, and so may run where those cannot be read. */
  needsNoSettings?: boolean;
  /** Skipping that phase skips this one too. */
  skippedWith?: string;
}

interface Named extends Traits {
  /** kubeadm's name for it, where kubeadm has one. */
  name: string;
  summary: string;
}

export interface Step<C> extends Named {
  run: Run<C>;
  /**
   * What `init` and `join` do for it on a node that is already set up: `run` again, or a function of its own. They
   * create what is missing and replace nothing. Without it, the phase is skipped there.
   */
  repair?: true | Run<C>;
}

export interface Group<C> extends Named {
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

/** The same phase with more traits. A phase states what is always true of it, and a workflow adds the rest. */
export function extend<P extends Traits>(phase: P, more: Traits): P {
  const both = (key: 'after' | 'flags'): string[] => [...(phase[key] ?? []), ...(more[key] ?? [])];
  return { ...phase, ...more, after: both('after'), flags: both('flags') };
}

function mapSteps<From, To>(phase: Phase<From>, map: (step: Step<From>) => Step<To>): Phase<To> {
  return 'run' in phase ? map(phase) : { ...phase, phases: phase.phases.map((child) => mapSteps(child, map)) };
}

/** The same tree with each step wrapped: to guard it, or to give it a context that takes time to make. */
export function wrapped<Outer, Inner = Outer>(
  phase: Phase<Inner>,
  wrap: (context: Outer, run: Run<Inner>) => Promise<Outcome>,
): Phase<Outer> {
  return mapSteps<Inner, Outer>(phase, ({ run, repair, ...step }) => ({
    ...step,
    run: (context) => wrap(context, run),
    repair: typeof repair === 'function' ? (context) => wrap(context, repair) : repair,
  }));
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

/** The same workflow, in which each step that has a `repair` function runs that. */
export function forRepair<C>(workflow: Workflow<C>): Workflow<C> {
  const repairing = (step: Step<C>): Step<C> =>
    typeof step.repair === 'function' ? { ...step, run: step.repair } : step;
  return { ...workflow, phases: workflow.phases.map((phase) => mapSteps(phase, repairing)) };
}
