import { waitFor } from '../../src/host/wait.ts';
import { joinHostPort, splitHostPort } from '../../src/model/addresses.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { digString, tryParseJson } from '../../src/model/json.ts';
import { skipped, unchanged } from '../../src/model/outcome.ts';
import { isDisabled } from '../../src/node/addons.ts';
import type { NodeContext, NodeWork } from '../../src/node/context.ts';
import { endpointProbe } from '../../src/node/endpoint.ts';
import { hasPodNetwork } from '../../src/node/pod-network.ts';
import { answerOf } from '../../src/node/readiness.ts';
import type { Step } from '../../src/pipeline/phase.ts';

/** This wait only saves time, so it gives up before it costs more than it could save. */
const PATIENCE_MS = 15_000;
const ENDPOINT_PATIENCE_MS = 500;

export async function hasWrittenRules({ host, settings }: NodeWork): Promise<boolean> {
  const { host: bound, port = 10256 } = splitHostPort(digString(settings.proxy, 'healthzBindAddress') || '0.0.0.0');
  const url = `http://${joinHostPort(['0.0.0.0', '::'].includes(bound) ? '127.0.0.1' : bound, port)}/livez`;
  const answer = await answerOf(host.network.request({ url, direct: true, timeoutMs: 1000 }));
  // Go's zero time until the first rules are written.
  return /^[1-9]/.test(digString(tryParseJson(answer?.body ?? ''), 'lastUpdated') ?? '');
}

/** A CoreDNS that dials the API's Service before its rule exists is stuck on that connection for 30 s. */
export const waitKubeProxyStep: Step<NodeContext<ControlPlaneSettings>> = {
  name: 'wait-kube-proxy',
  summary: "Wait for kube-proxy's rules, where a pod network would let CoreDNS start before them",
  async run(context) {
    const { host, settings } = context;
    if (isDisabled(settings, 'kube-proxy') || isDisabled(settings, 'coredns')) return skipped('an addon is disabled');
    if (!(await hasPodNetwork(context))) return skipped('there is no pod network yet');
    if (
      settings.cluster.controlPlaneEndpoint &&
      (await (await endpointProbe(context, ENDPOINT_PATIENCE_MS))()) !== true
    ) {
      return skipped('kube-proxy cannot reach the API yet');
    }
    const giveUpAt = host.clock.elapsed() + PATIENCE_MS;
    const until = async (): Promise<boolean> => (await hasWrittenRules(context)) || host.clock.elapsed() > giveUpAt;
    await waitFor(context, { what: "kube-proxy's rules", timeoutMs: Infinity, until });
    return unchanged();
  },
};
