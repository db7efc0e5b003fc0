import { deleteLocalPods, hasNewUrl, publishAddress, updateKubeProxy } from '../../src/lifecycle/cluster-address.ts';
import type { ChangeInput } from '../../src/lifecycle/input.ts';
import { updateStoredConfig } from '../../src/lifecycle/stored-config.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';

const steps: Step<ControlPlaneContext<ChangeInput>>[] = [
  {
    name: 'config',
    summary: 'Store the configuration',
    run: async (context) => changedIf(await updateStoredConfig(context)),
  },
  {
    name: 'cluster-info',
    summary: "Publish the API server's address for joining nodes",
    run: async (context) => (hasNewUrl(context) ? changedIf(await publishAddress(context)) : unchanged()),
  },
  {
    name: 'kube-proxy',
    summary: "Update kube-proxy's configuration and API server address, and restart it",
    run: async (context) => changedIf(await updateKubeProxy(context)),
  },
  {
    name: 'coredns',
    summary: 'Restart CoreDNS, whose connection to the old address would take a minute to time out',
    async run(context) {
      const { from } = context.input.change;
      const isMoved = from.localAPIEndpoint?.advertiseAddress !== context.settings.localAPIEndpoint.advertiseAddress;
      return isMoved ? changedIf(await deleteLocalPods(context, 'kube-dns')) : skipped('the address is unchanged');
    },
  },
];

export const updateClusterPhase: Group<ControlPlaneContext<ChangeInput>> = {
  name: 'update-cluster',
  summary: "Update the cluster's objects to match this node's settings",
  phases: steps,
};
