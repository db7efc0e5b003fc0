import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import type { Context } from '../../src/host/context.ts';
import type { Host } from '../../src/host/host.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { connect } from '../../src/kube/connect.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';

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
  return connect(context, path);
}
