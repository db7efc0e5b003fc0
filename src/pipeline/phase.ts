import type { Outcome } from '../model/outcome.ts';

/** Inspects the host, changes what differs, and returns whether it changed anything. It never prints. */
export type Run<C> = (this: void, context: C) => Promise<Outcome>;

/** The properties of a phase that commands and workflows use. A group's traits apply to each of its phases. */
export interface Traits {
  /**
   * The phases that must end first, as paths such as `certs/ca`; a group means all its phases. This only orders a run,
   * through skipped phases too, and adds nothing to it. Each must be in the workflow, unless it is `optional`.
   */
  after?: string[];
  /** Extra flags that its `phase` command accepts. */
  flags?: string[];
  /** Every other phase waits for it, and nothing is recorded until it has passed. */
  isCheck?: boolean;
  /** It waits, verifies or prints. As for a check, "unchanged" would say nothing about it, so it is shown as done. */
  showsAsDone?: boolean;
  /** A node that is set up one phase at a time counts as set up once each such phase has run. */
  isEssential?: boolean;
  /** If it fails during a change to a running node, the change is rolled back. */
  isReversible?: boolean;
  controlPlaneOnly?: boolean;
  /** It may overwrite manual edits when run by name, so the node's files are copied first. */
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
   * What `init` and `join` run on a node that is already set up: `run` (for `true`) or this function. It must only
   * create what is missing. Without it, the phase is skipped on such a node.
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
  /** In display order. `--serial` also runs them in this order, as far as `after` allows. */
  phases: Phase<C>[];
  /** Extra `after` entries, by path, that only improve speed: each of these phases would work if it started sooner. */
  heldBack?: Record<string, string[]>;
  /** Each top-level phase is a host, and has a line of progress to itself. */
  areHosts?: boolean;
}

/** Marks an `after` entry of a shared phase as one that some workflows do not have. */
export function optional(path: string): string {
  return `${path}?`;
}

/** A copy of the phase with more traits, for those that depend on the workflow. */
export function extend<P extends Traits>(phase: P, more: Traits): P {
  const both = (key: 'after' | 'flags'): string[] => [...(phase[key] ?? []), ...(more[key] ?? [])];
  return { ...phase, ...more, after: both('after'), flags: both('flags') };
}

function mapSteps<From, To>(phase: Phase<From>, map: (step: Step<From>) => Step<To>): Phase<To> {
  return 'run' in phase ? map(phase) : { ...phase, phases: phase.phases.map((child) => mapSteps(child, map)) };
}

/** Wraps each step of the tree, to guard it or to build its context lazily. */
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

/** Prefixes the `after` paths in a group whose phases were written for a workflow's root. */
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
