import { waitFor } from '../../src/host/wait.ts';
import { skipped, unchanged } from '../../src/model/outcome.ts';
import { isDisabled } from '../../src/node/addons.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { endpointProbe } from '../../src/node/endpoint.ts';
import { hasPodNetwork } from '../../src/node/pod-network.ts';
import { kubeProxyHasRules } from '../../src/node/readiness.ts';
import type { Step } from '../../src/pipeline/phase.ts';

/** This wait only saves time, so it gives up before it costs more than it could save. */
const MAX_WAIT_MS = 15_000;
const ENDPOINT_TIMEOUT_MS = 500;

/** A CoreDNS that dials the API's Service before its rule exists is stuck on that connection for 30 s. */
export const waitKubeProxyStep: Step<ControlPlaneContext> = {
  name: 'wait-kube-proxy',
  summary: 'Hold CoreDNS back for up to 15 s, until kube-proxy has written its rules',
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
