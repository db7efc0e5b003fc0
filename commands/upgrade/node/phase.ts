import { upgradeNodeWorkflow } from '../../../phases/upgrade.ts';
import { phaseCommands } from '../../support/phase-commands.ts';
import { upgradePhaseCommand } from '../../support/upgrade-run.ts';

export default phaseCommands(upgradeNodeWorkflow, (path) => upgradePhaseCommand('node', path));
