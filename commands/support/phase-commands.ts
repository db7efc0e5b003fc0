import type { Command } from '@oclif/core';
import type { Workflow } from '../../src/pipeline/phase.ts';
import { flatten } from '../../src/pipeline/plan.ts';

/** A command for each phase of a workflow, by its id below `phase`. A group has kubeadm's `all` as well. */
export function phaseCommands<C>(
  workflow: Workflow<C>,
  commandFor: (path: string) => Command.Class,
): Record<string, Command.Class> {
  const entries = flatten(workflow.phases).flatMap(({ path, phase }) => {
    const described = (summary: string): Command.Class =>
      Object.assign(commandFor(path), { summary, description: undefined, examples: [] });
    const id = path.replaceAll('/', ':');
    const all = 'phases' in phase ? [[`${id}:all`, described(`Run all the phases of ${phase.name}.`)] as const] : [];
    return [[id, described(`${phase.summary}.`)] as const, ...all];
  });
  return Object.fromEntries(entries);
}

/** The flags of a set that apply to a phase, given the phases that each is for. */
export function flagsFor<Flags extends object>(
  path: string,
  flags: Flags,
  uses: Record<keyof Flags, RegExp>,
): Partial<Flags> {
  return Object.fromEntries(
    Object.entries(flags).filter(([name]) => uses[name as keyof Flags].test(path)),
  ) as Partial<Flags>;
}
