import type { Pod } from 'kubernetes-types/core/v1';
import { waitFor } from '../src/host/wait.ts';
import { SYSTEM_PODS } from '../src/lifecycle/addons.ts';
import { publishAddress, replaceOwnPods, updateKubeProxy } from '../src/lifecycle/cluster-address.ts';
import type { ChangeContext, ChangeWork } from '../src/lifecycle/context.ts';
import { meaningfulDifferences } from '../src/lifecycle/reconfigure/desired.ts';
import { updateStoredConfig, type GivenDocuments } from '../src/lifecycle/stored-config.ts';
import { clusterApiUrl } from '../src/model/addresses.ts';
import { isControlPlane, type ControlPlaneSettings } from '../src/model/config.ts';
import { milliseconds } from '../src/model/duration.ts';
import { changedIf, skipped, unchanged } from '../src/model/outcome.ts';
import type { Group, Step } from '../src/pipeline/phase.ts';
import { hasWrittenRules } from './wait-kube-proxy.ts';

type Context = ChangeContext<ControlPlaneSettings> & { given: GivenDocuments };

/** Whether nodes and users have to reach the API at another URL. */
export function hasNewUrl({ change: { from }, settings }: ChangeContext<ControlPlaneSettings>): boolean {
  return isControlPlane(from) && clusterApiUrl(from) !== clusterApiUrl(settings);
}

async function waitForOwnKubeProxy(work: ChangeWork<ControlPlaneSettings>): Promise<void> {
  const { settings, change } = work;
  const api = await work.api();
  const selectors = { labelSelector: 'k8s-app=kube-proxy', fieldSelector: `spec.nodeName=${settings.node.name}` };
  const isNew = ({ metadata, status }: Pod): boolean =>
    status?.phase === 'Running' && Date.parse(metadata?.creationTimestamp ?? '') >= Date.parse(change.startedAt) - 1000;
  await waitFor(work, {
    what: "this node's kube-proxy",
    timeoutMs: milliseconds(settings.timeouts.controlPlaneComponentHealthCheck),
    intervalMs: 250,
    until: async () => (await api.list<Pod>(SYSTEM_PODS, selectors)).some(isNew) && hasWrittenRules(work),
  });
}

const steps: Step<Context>[] = [
  {
    name: 'config',
    summary: 'Store the configuration',
    run: async (work) => changedIf(await updateStoredConfig(work, work.given)),
  },
  {
    name: 'cluster-info',
    summary: "Publish the API's address for nodes that join",
    run: async (work) => (hasNewUrl(work) ? changedIf(await publishAddress(work)) : unchanged()),
  },
  {
    name: 'kube-proxy',
    summary: "Give kube-proxy its settings and the API's address, and restart it",
    async run(work) {
      const differs = meaningfulDifferences(work.change.from, work.settings).some(({ field }) =>
        field.startsWith('KubeProxyConfiguration.'),
      );
      const withSettings = work.given.proxy && differs;
      if (!(withSettings || hasNewUrl(work)) || !(await updateKubeProxy(work, { withSettings }))) return unchanged();
      // The rollout may be held up by a node that cannot reach the API yet.
      await replaceOwnPods(work, 'kube-proxy');
      await waitForOwnKubeProxy(work);
      return changedIf(true);
    },
  },
  {
    name: 'coredns',
    summary: 'Restart CoreDNS, whose connection to the old address would take a minute to time out',
    async run(work) {
      const isMoved =
        work.change.from.localAPIEndpoint?.advertiseAddress !== work.settings.localAPIEndpoint.advertiseAddress;
      return isMoved ? changedIf(await replaceOwnPods(work, 'kube-dns')) : skipped('the address is the same');
    },
  },
];

export const updateClusterPhase: Group<Context> = {
  name: 'update-cluster',
  summary: "Bring what the cluster holds into line with this node's settings",
  phases: steps,
};
