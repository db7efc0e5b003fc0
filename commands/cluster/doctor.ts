import { describeExaminations } from '../../src/diagnosis/doctor/doctor.ts';
import { clusterDoctor } from '../../src/remote/inspect.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { ClusterCommand, hostsFlag } from '../support/cluster-command.ts';

export default class ClusterDoctor extends ClusterCommand {
  static override summary = 'Run doctor on every host, and compare the hosts with each other.';
  static override description = 'A problem that several hosts have is shown once. Exits with 1 if it finds an error.';
  static override flags = hostsFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const hosts = await this.withHosts(session, (await this.parse(ClusterDoctor)).flags, clusterDoctor);
    return { text: describeExaminations(hosts), fields: { hosts } };
  }
}
