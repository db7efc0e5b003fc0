import type { Command } from '@oclif/core';
import { joinWorkflow } from '../../phases/join/workflow.ts';
import type { Traits } from '../../src/pipeline/phase.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { joinConfigFlags } from '../support/config-flags.ts';
import { fixFlag, setupFlags } from '../support/flags.ts';
import { endpointArgument, joinWithFlags, type JoinFlags } from '../support/join-run.ts';
import { sourceFlags } from '../support/install-flags.ts';
import { flagsFor, phaseCommands } from '../support/phase-commands.ts';
import type { TerminalSession } from '../support/terminal-session.ts';

function commandFor(path: string, phase: Traits): Command.Class {
  return class JoinPhase extends BaseCommand {
    static override args = endpointArgument;
    static override flags = { ...joinConfigFlags, ...flagsFor(phase, { ...fixFlag, ...sourceFlags }), ...setupFlags };

    protected async execute(session: TerminalSession): Promise<CommandResult> {
      const { flags, args } = await this.parse();
      await joinWithFlags(session, flags as JoinFlags, (args as { endpoint?: string }).endpoint, path);
      return {};
    }
  };
}

export default phaseCommands(joinWorkflow, commandFor);
