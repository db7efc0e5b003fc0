import type { Pod } from 'kubernetes-types/core/v1';
import { waitFor } from '../../src/host/wait.ts';
import { SYSTEM_PODS } from '../../src/kube/resources.ts';
import {
  planProxyConfig,
  PROXY_CONFIG,
  publishAddress,
  replaceOwnPods,
  updateKubeProxy,
} from '../../src/lifecycle/cluster-address.ts';
import type { ChangeInput } from '../../src/lifecycle/input.ts';
import { recordGenerated } from '../../src/lifecycle/plan/apply.ts';
import { refuseConflicts } from '../../src/lifecycle/plan/report.ts';
import { updateStoredConfig } from '../../src/lifecycle/stored-config.ts';
import { clusterApiUrl } from '../../src/model/addresses.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { kubeProxyHasRules } from '../../src/node/readiness.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';

/** Whether nodes and users have to reach the API at another URL. */
export function hasNewUrl({ input, settings }: ControlPlaneContext<ChangeInput>): boolean {
  const { from } = input.change;
  return isControlPlane(from) && clusterApiUrl(from) !== clusterApiUrl(settings);
}

async function waitForOwnKubeProxy(context: ControlPlaneContext<ChangeInput>): Promise<void> {
  const { settings } = context;
  const { change } = context.input;
  const api = await context.api();
  const selectors = { labelSelector: 'k8s-app=kube-proxy', fieldSelector: `spec.nodeName=${settings.node.name}` };
  const isNew = ({ metadata, status }: Pod): boolean =>
    status?.phase === 'Running' && Date.parse(metadata?.creationTimestamp ?? '') >= Date.parse(change.startedAt) - 1000;
  await waitFor(context, {
    what: "this node's kube-proxy",
    timeoutMs: milliseconds(settings.timeouts.controlPlaneComponentHealthCheck),
    intervalMs: 250,
    until: async () => (await api.list<Pod>(SYSTEM_PODS, selectors)).some(isNew) && kubeProxyHasRules(context),
  });
}

const steps: Step<ControlPlaneContext<ChangeInput>>[] = [
  {
    name: 'config',
    summary: 'Store the configuration',
    run: async (context) => changedIf(await updateStoredConfig(context)),
  },
  {
    name: 'cluster-info',
    summary: "Publish the API's address for nodes that join",
    run: async (context) => (hasNewUrl(context) ? changedIf(await publishAddress(context)) : unchanged()),
  },
  {
    name: 'kube-proxy',
    summary: "Update kube-proxy's configuration and API server address, and restart it",
    async run(context) {
      const { plan, change } = context.input;
      const planned =
        change.given?.proxy && plan ? await planProxyConfig(await context.api(), change.from, plan.target) : undefined;
      if (planned) refuseConflicts([planned]);
      if (planned?.content) await recordGenerated(context, [planned]);
      const isDue = change.generated?.[PROXY_CONFIG] !== undefined || hasNewUrl(context);
      if (!isDue || !(await updateKubeProxy(context, planned?.content))) return unchanged();
      // The rollout may be held up by a node that cannot reach the API yet.
      await replaceOwnPods(context, 'kube-proxy');
      await waitForOwnKubeProxy({
        ...context,
        settings: { ...context.settings, proxy: planned?.result ?? context.settings.proxy },
      });
      return changedIf(true);
    },
  },
  {
    name: 'coredns',
    summary: 'Restart CoreDNS, whose connection to the old address would take a minute to time out',
    async run(context) {
      const isMoved =
        context.input.change.from.localAPIEndpoint?.advertiseAddress !==
        context.settings.localAPIEndpoint.advertiseAddress;
      return isMoved ? changedIf(await replaceOwnPods(context, 'kube-dns')) : skipped('the address is the same');
    },
  },
];

export const updateClusterPhase: Group<ControlPlaneContext<ChangeInput>> = {
  name: 'update-cluster',
  summary: "Update the cluster's objects to match this node's settings",
  phases: steps,
};
