import type { Command } from '@oclif/core';
import { resetWorkflow } from '../../phases/reset/workflow.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { phaseCommands } from '../support/phase-commands.ts';
import { resetFlags, resetWithFlags } from '../support/reset-run.ts';
import type { TerminalSession } from '../support/terminal-session.ts';

function commandFor(path: string): Command.Class {
  return class ResetPhase extends BaseCommand {
    static override flags = resetFlags;

    protected async execute(session: TerminalSession): Promise<CommandResult> {
      return resetWithFlags(session, (await this.parse(ResetPhase)).flags, path);
    }
  };
}

export default phaseCommands(resetWorkflow, commandFor);
