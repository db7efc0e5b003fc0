import { waitFor } from '../../src/host/wait.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { skipped, unchanged } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { endpointProbe } from '../../src/node/endpoint.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const waitEndpointStep: Step<ControlPlaneContext> = {
  name: 'wait-endpoint',
  summary: 'Wait until the API server is reachable at the control-plane endpoint',
  showsAsDone: true,
  needsNoSettings: true,
  async run(context) {
    const { cluster, timeouts } = context.settings;
    if (!cluster.controlPlaneEndpoint) return skipped('there is no controlPlaneEndpoint');
    await waitFor(context, {
      what: `the control-plane endpoint ${cluster.controlPlaneEndpoint}`,
      timeoutMs: milliseconds(timeouts.controlPlaneComponentHealthCheck),
      intervalMs: 200,
      until: await endpointProbe(context),
    });
    return unchanged();
  },
};
