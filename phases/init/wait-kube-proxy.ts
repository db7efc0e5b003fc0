import { waitFor } from '../../src/host/wait.ts';
import { skipped, unchanged } from '../../src/model/outcome.ts';
import { isDisabled } from '../../src/node/addons.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { endpointProbe } from '../../src/node/endpoint.ts';
import { hasPodNetwork } from '../../src/node/pod-network.ts';
import { kubeProxyHasRules } from '../../src/node/readiness.ts';
import type { Step } from '../../src/pipeline/phase.ts';

/** This wait is only an optimisation, so it ends before it costs more time than it could save. */
const MAX_WAIT_MS = 15_000;
const ENDPOINT_TIMEOUT_MS = 500;

/** If CoreDNS connects to the API's Service before kube-proxy has written its rule, it hangs for 30 s. */
export const waitKubeProxyStep: Step<ControlPlaneContext> = {
  name: 'wait-kube-proxy',
  summary: 'Wait up to 15 s for kube-proxy to write its rules, before installing CoreDNS',
  showsAsDone: true,
  needsNoSettings: true,
  async run(context) {
    const { host, settings } = context;
    if (isDisabled(settings, 'kube-proxy') || isDisabled(settings, 'coredns')) return skipped('an addon is disabled');
    if (!(await hasPodNetwork(context))) return skipped('there is no pod network yet');
    if (
      settings.cluster.controlPlaneEndpoint &&
      (await (await endpointProbe(context, ENDPOINT_TIMEOUT_MS))()) !== true
    ) {
      return skipped('kube-proxy cannot reach the API yet');
    }
    const giveUpAt = host.clock.elapsed() + MAX_WAIT_MS;
    const until = async (): Promise<boolean> => (await kubeProxyHasRules(context)) || host.clock.elapsed() > giveUpAt;
    await waitFor(context, { what: "kube-proxy's rules", timeoutMs: Infinity, until });
    return unchanged();
  },
};
