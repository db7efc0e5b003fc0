import type { Secret } from 'kubernetes-types/core/v1';
import { readKubeconfig } from '../../src/kube/access.ts';
import { joinFields } from '../../src/kube/join-command.ts';
import { decodeToken, hasExpired, tokenRef } from '../../src/kube/tokens.ts';
import { EXAMPLE_TOKEN } from '../../src/model/example-token.ts';
import { unchanged } from '../../src/model/outcome.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import { attemptRead } from '../../src/model/read.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import type { InitInput } from '../../src/node/set-up/init.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const showJoinCommandStep: Step<ControlPlaneContext<InitInput>> = {
  name: 'show-join-command',
  summary: 'Show the join command for other hosts',
  showsAsDone: true,
  flags: ['upload-certs', 'skip-token-print', 'skip-certificate-key-print'],
  repair: true,
  async run(context) {
    const { host, settings } = context;
    const { tokenIds, result } = context.input;
    // The journal has only the token IDs. The secret part and the expiry are in the cluster.
    const api = await context.api({ as: 'admin', timeoutMs: 0 });
    const secrets = await attemptRead(() => Promise.all(tokenIds.map((id) => api.get<Secret>(tokenRef(id)))));
    if (secrets.status === 'unreadable') return unchanged('its tokens cannot be read');
    const token = secrets.value
      ?.map((secret) => decodeToken(secret ?? {}))
      .find((stored) => stored && stored.token !== EXAMPLE_TOKEN && !hasExpired(stored, host.clock.now()))?.token;
    const { server, ca } = await readKubeconfig(host.files, kubeconfigPath('admin'));
    if (!token || !ca) return unchanged('there is no valid token');
    result.join = joinFields({ server, ca }, token);
    result.hasEndpoint = !!settings.cluster.controlPlaneEndpoint;
    return unchanged();
  },
};
