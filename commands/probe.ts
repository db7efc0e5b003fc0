import { tryTarget } from '../src/diagnosis/workloads/traffic.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';

/** `doctor` runs this inside a pod's network namespace, which a Node.js process cannot enter by itself. */
export default class Probe extends BaseCommand {
  static override summary = 'Try connections for doctor.';
  static override hidden = true;
  static override strict = false;

  protected async execute({ host }: Session): Promise<CommandResult> {
    const targets = (await this.parse(Probe)).argv.map(String);
    const errors = await Promise.all(targets.map(async (target) => [target, await tryTarget(host, target)] as const));
    return { fields: { errors: Object.fromEntries(errors) } };
  }
}
