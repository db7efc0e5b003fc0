import { clusterDocument } from '../../src/config/stored.ts';
import { changedIf } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { annotateCriSocket } from '../../src/node/node-object.ts';
import type { Group } from '../../src/pipeline/phase.ts';
import { objectsToStore, storeNodeboot } from '../../src/state/stored-settings.ts';
import { kubeletClientBinding, kubeletConfigObjects } from '../../templates/stored-config.ts';

export const uploadConfigPhase: Group<NodeContext> = {
  name: 'upload-config',
  summary: 'Store the configuration in the cluster, for joins and upgrades',
  isEssential: true,
  phases: [
    {
      name: 'kubeadm',
      summary: 'Store the ClusterConfiguration, and any NodebootConfiguration',
      async run(context) {
        const api = await context.api();
        const objects = await objectsToStore(api, clusterDocument(context.settings.cluster));
        const { nodeboot } = context.settings;
        // First, since a node can join as soon as the others are there.
        const isStored = nodeboot !== undefined && (await storeNodeboot(api, nodeboot));
        return changedIf([isStored, await api.ensureAll([...objects, kubeletClientBinding()])]);
      },
    },
    {
      name: 'kubelet',
      summary: 'Store the KubeletConfiguration',
      async run(context) {
        const api = await context.api();
        return changedIf([
          await api.ensureAll(kubeletConfigObjects(context.settings)),
          await annotateCriSocket(context),
        ]);
      },
    },
  ],
};
