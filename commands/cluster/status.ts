import { table } from '../../src/model/table.ts';
import { clusterStatus } from '../../src/remote/inspect.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { ClusterCommand, hostsFlag } from '../support/cluster-command.ts';

export default class ClusterStatus extends ClusterCommand {
  static override summary = "Show each host's state, health and version.";
  static override description = 'Exits with 1 if a host is unreachable, has not joined, or is not healthy.';
  static override flags = hostsFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const hosts = await this.withHosts(session, (await this.parse(ClusterStatus)).flags, clusterStatus);
    const rows = hosts.map(({ name, role, state, node, kubeletVersion, initSystem, holdsVirtualAddress }) => [
      ...[name, role, state, node, kubeletVersion, initSystem].map((cell) => cell ?? '<none>'),
      holdsVirtualAddress ? 'holds the virtual address' : '',
    ]);
    return { text: table([['NAME', 'ROLE', 'STATE', 'NODE', 'KUBELET', 'INIT', ''], ...rows]), fields: { hosts } };
  }
}
