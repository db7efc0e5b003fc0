import { clusterKubeconfig } from '../../src/remote/inspect.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { ClusterCommand, hostsFlag } from '../support/cluster-command.ts';

export default class ClusterKubeconfig extends ClusterCommand {
  static override summary = "Print the administrator's kubeconfig, which is a secret.";
  static override examples = ['(umask 077; nodeboot cluster kubeconfig --config cluster.yaml >kubeconfig)'];
  static override flags = hostsFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const kubeconfig = await this.withHosts(session, (await this.parse(ClusterKubeconfig)).flags, clusterKubeconfig);
    return { text: kubeconfig, fields: { kubeconfig } };
  }
}
