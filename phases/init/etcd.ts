import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { convergeStaticPod } from '../../src/node/static-pod.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';

export const localEtcdStep: Step<NodeContext<ControlPlaneSettings>> = {
  name: 'local',
  summary: "Write etcd's static pod",
  // A kubelet that is running starts the pod at once, and a pod that misses a file backs off.
  after: ['certs/etcd-server', 'certs/etcd-peer'],
  async run(context) {
    if (!context.settings.cluster.etcd.local) return skipped('etcd is external');
    return changedIf(await convergeStaticPod(context, 'etcd'));
  },
};

export const etcdPhase: Group<NodeContext<ControlPlaneSettings>> = {
  name: 'etcd',
  summary: 'Set up etcd on this node',
  phases: [localEtcdStep],
};
