import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import type { Context } from '../../src/host/context.ts';
import type { Host } from '../../src/host/host.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { connect } from '../../src/kube/connect.ts';
import type { Finding } from '../../src/model/finding.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import { advice } from '../../src/model/remedy.ts';

export const anyKubeconfigFlag = {
  kubeconfig: Flags.string({
    helpValue: 'FILE',
    summary: 'The kubeconfig to use. By default, $KUBECONFIG or ~/.kube/config if it exists, otherwise admin.conf.',
  }),
};

/** In kubeadm's order. */
async function defaultKubeconfig({ files, machine }: Host): Promise<string> {
  const { KUBECONFIG, HOME } = machine.environment;
  const candidates = KUBECONFIG ? KUBECONFIG.split(':') : [HOME && `${HOME}/.kube/config`];
  for (const path of candidates) if (path && (await files.exists(resolve(machine.workingDirectory, path)))) return path;
  return kubeconfigPath('admin');
}

/** For commands that work from any machine with a kubeconfig. */
export async function clusterClient(context: Context, kubeconfig: string | undefined): Promise<KubeClient> {
  const { host } = context;
  const path = resolve(host.machine.workingDirectory, kubeconfig ?? (await defaultKubeconfig(host)));
  const admin = kubeconfigPath('admin');
  const hasOther = path !== admin && (await host.files.exists(admin).catch(() => false));
  const remedies = hasOther ? [advice(`For this node's own cluster, add --kubeconfig ${admin}.`)] : [];
  // The file is often picked by default, so the user may not know that it was read.
  const explainAccess = (finding: Finding): Finding => ({
    ...finding,
    cause: `${finding.cause.replace(/\.$/, '')}. The address and the credential are from ${path}${hasOther ? ', which may be for another cluster' : ''}.`,
    remedies: [...remedies, ...finding.remedies],
  });
  return connect(context, path, { explainAccess });
}
