import { resolve } from 'node:path';
import { readKubeconfig } from '../../src/kube/access.ts';
import { publishClusterInfo, readClusterInfo } from '../../src/kube/cluster-info.ts';
import { ensureToken } from '../../src/kube/tokens.ts';
import { failed } from '../../src/model/failure.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import type { InitInput } from '../../src/node/set-up/init.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { bootstrapRbac } from '../../templates/bootstrap-rbac.ts';

export const bootstrapTokenStep: Step<ControlPlaneContext<InitInput>> = {
  name: 'bootstrap-token',
  summary: 'Create the bootstrap tokens for joining nodes, and publish cluster-info',
  isEssential: true,
  needsNoSettings: true,
  flags: ['skip-token-print'],
  async run(context) {
    const { host, kubeconfigDir } = context;
    const { tokens, kubeconfig } = context.input;
    const api = await context.api();
    const adminConf = kubeconfigPath('admin', kubeconfigDir);
    const isOwn = kubeconfig === undefined || resolve(host.machine.workingDirectory, kubeconfig) === adminConf;
    // A user's kubeconfig may point at a tunnel that no node can use, so an address that is published stays.
    const { server, ca } = isOwn
      ? await readKubeconfig(host.files, adminConf)
      : ((await readClusterInfo(api)) ?? api.access);
    if (!ca) throw failed('kubeconfig-unusable', `${kubeconfig ?? adminConf} holds no CA certificate to publish.`);

    const publish = async (): Promise<boolean[]> => [
      ...(await Promise.all(tokens.map((token) => ensureToken(api, token, host.clock.now())))),
      await publishClusterInfo(api, { server, ca }, tokens),
    ];
    return changedIf((await Promise.all([publish(), api.ensureAll(bootstrapRbac())])).flat());
  },
};
