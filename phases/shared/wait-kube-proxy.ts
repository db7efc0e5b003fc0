import { skipped, unchanged } from '../../src/model/outcome.ts';
import { isDisabled } from '../../src/node/addons.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { waitForServices } from '../../src/node/kube-proxy.ts';
import type { Step } from '../../src/pipeline/phase.ts';

/** `podTimeoutMs` is how long to wait for its pod to be created, which in a cluster without kube-proxy never happens. */
export function waitKubeProxyStep(podTimeoutMs: number): Step<NodeContext> {
  return {
    name: 'wait-kube-proxy',
    summary: 'Wait until kube-proxy runs and a Service address answers',
    showsAsDone: true,
    needsNoSettings: true,
    async run(context) {
      if (isDisabled(context.settings, 'kube-proxy')) return skipped('kube-proxy is disabled');
      let whyNot: string | undefined;
      await context.host.settle(async () => void (whyNot = await waitForServices(context, podTimeoutMs)));
      return whyNot ? skipped(`Services were not checked: ${whyNot}`) : unchanged();
    },
  };
}
