import { readKubeconfig } from '../../src/kube/access.ts';
import { publishClusterInfo } from '../../src/kube/cluster-info.ts';
import { ensureToken, type TokenSpec } from '../../src/kube/tokens.ts';
import { failed } from '../../src/model/failure.ts';
import { changedIf, unchanged } from '../../src/model/outcome.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import type { ApiContext } from '../../src/node/context.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { bootstrapRbac } from '../../templates/bootstrap-rbac.ts';

export type BootstrapTokenContext = Pick<ApiContext, 'host' | 'api' | 'owner' | 'kubeconfigDir'> & {
  tokens: TokenSpec[];
};

export const bootstrapTokenPhase: Step<BootstrapTokenContext> = {
  name: 'bootstrap-token',
  summary: 'Create the tokens with which nodes join, and publish cluster-info',
  async run({ host, api: connect, owner, kubeconfigDir, tokens }) {
    if (owner === 'operator') return unchanged();
    const adminConf = kubeconfigPath('admin', kubeconfigDir);
    const { server, ca } = await readKubeconfig(host.files, adminConf);
    if (!ca) throw failed('kubeconfig-unusable', `${adminConf} holds no CA certificate to publish.`);
    const api = await connect();

    const publish = async (): Promise<boolean[]> => [
      ...(await Promise.all(tokens.map((token) => ensureToken(api, token, host.clock.now())))),
      await publishClusterInfo(api, { server, ca }, tokens),
    ];
    return changedIf((await Promise.all([publish(), api.ensureAll(bootstrapRbac())])).flat());
  },
};
