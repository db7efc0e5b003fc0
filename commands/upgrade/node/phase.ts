import { upgradeNodeWorkflow } from '../../../phases/upgrade/workflow.ts';
import { phaseCommands } from '../../support/phase-commands.ts';
import { upgradePhaseCommand } from '../../support/upgrade-run.ts';

export default phaseCommands(upgradeNodeWorkflow, (path) => upgradePhaseCommand('node', path));
