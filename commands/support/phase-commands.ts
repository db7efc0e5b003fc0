import type { Command } from '@oclif/core';
import type { Traits, Workflow } from '../../src/pipeline/phase.ts';
import { flatten } from '../../src/pipeline/plan.ts';

/** One command for each phase, keyed by its id below `phase`. As in kubeadm, a group also has `all`. */
export function phaseCommands<C>(
  workflow: Workflow<C>,
  commandFor: (path: string, phase: Traits) => Command.Class,
): Record<string, Command.Class> {
  const entries = flatten(workflow.phases).flatMap(({ path, phase }) => {
    const described = (summary: string): Command.Class =>
      Object.assign(commandFor(path, phase), { summary, description: undefined, examples: [] });
    const id = path.replaceAll('/', ':');
    const all = 'phases' in phase ? [[`${id}:all`, described(`Run all the phases of ${phase.name}.`)] as const] : [];
    return [[id, described(`${phase.summary}.`)] as const, ...all];
  });
  return Object.fromEntries(entries);
}

/** The subset of `flags` that the phase accepts. */
export function flagsFor<Flags extends object>({ flags: taken = [] }: Traits, flags: Flags): Partial<Flags> {
  return Object.fromEntries(Object.entries(flags).filter(([name]) => taken.includes(name))) as Partial<Flags>;
}
