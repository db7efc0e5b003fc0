import { CriClient } from '../src/cri/client.ts';
import { leaveEtcd } from '../src/etcd/leave.ts';
import type { Host } from '../src/host/host.ts';
import type { InitSystem } from '../src/init-systems/contract.ts';
import { nodeRef } from '../src/kube/resources.ts';
import type { ResetConfiguration } from '../src/model/config.ts';
import { milliseconds } from '../src/model/duration.ts';
import { Failure } from '../src/model/failure.ts';
import { warningFinding } from '../src/model/finding.ts';
import { changedIf, skipped, unchanged } from '../src/model/outcome.ts';
import { KUBELET_DIR } from '../src/model/paths.ts';
import { command } from '../src/model/remedy.ts';
import { ifAnswered, ownClient } from '../src/node/current-settings.ts';
import { installedFiles } from '../src/node/installed-files.ts';
import type { InstalledNode } from '../src/node/installed-node.ts';
import type { NodeJournal, ResetRecord } from '../src/node/journal.ts';
import { KUBELET } from '../src/node/kubelet/service.ts';
import { DEFAULT_CNI_CONF_DIR, removePodNetwork } from '../src/node/reset/cni.ts';
import { removeNodeFiles } from '../src/node/reset/files.ts';
import { checkResettable } from '../src/node/reset/guards.ts';
import { removePacketRules } from '../src/node/reset/packet-rules.ts';
import { removePods } from '../src/node/reset/pods.ts';
import { unmountBelow } from '../src/node/reset/unmount.ts';
import type { Step, Workflow } from '../src/pipeline/phase.ts';

export interface ResetContext {
  host: Host;
  init: InitSystem;
  journal: NodeJournal;
  configuration: ResetConfiguration;
  node?: InstalledNode;
  target: ResetRecord;
  kubeconfig?: string;
  cleanupNetwork: boolean;
}

const preflight: Step<ResetContext> = {
  name: 'preflight',
  summary: 'Check that this host may be reset',
  async run(work) {
    await checkResettable(work, work.target.criSocket, work.configuration.ignorePreflightErrors);
    return unchanged();
  },
};

const removeNode: Step<ResetContext> = {
  name: 'remove-node',
  summary: 'Delete the Node, if this host has the right to',
  after: ['preflight'],
  async run(work) {
    const { node, target, journal, kubeconfig } = work;
    const { nodeName } = target;
    if (!node || !nodeName) return skipped('there is no Node to delete');
    if (node.role === 'worker' && !kubeconfig) return skipped('a worker may not delete its own Node');
    const deleted = await ifAnswered(async () => (await ownClient(work, node, kubeconfig)).delete(nodeRef(nodeName)));
    if (deleted === undefined) return skipped('the API server does not answer, or does not allow it');
    await journal.record(() => delete target.nodeName);
    return changedIf(deleted);
  },
};

const removeEtcdMember: Step<ResetContext> = {
  name: 'remove-etcd-member',
  summary: "Take this node's member out of etcd",
  // The Node goes while this node's API server can still reach its etcd.
  after: ['remove-node'],
  async run(work) {
    const { target, journal, configuration, report } = work;
    if (!target.etcdDataDir) return skipped('this node runs no etcd');
    if (target.leftEtcd !== undefined) return unchanged();
    const leaving = { certificatesDir: target.certificatesDir, joining: journal.data.etcdMember };
    try {
      const departure = await leaveEtcd(work, {
        ...leaving,
        timeoutMs: milliseconds(configuration.timeouts.etcdAPICall),
      });
      await journal.record(() => (target.leftEtcd = true));
      return changedIf(departure === 'left', departure === 'last-member' ? 'it is the last member' : undefined);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await journal.record(() => (target.leftEtcd = false));
      const cause = `This node could not leave etcd, so its data in ${target.etcdDataDir} is kept. ${error.message}`;
      const remove = command('On a working control plane:', 'nodeboot', 'etcd', 'remove', work.node?.name ?? 'NAME');
      report(
        warningFinding('reset-etcd-kept', cause, { evidence: error.findings[0]?.evidence ?? [], remedies: [remove] }),
      );
      return skipped('etcd could not be left');
    }
  },
};

const cleanupNode: Step<ResetContext> = {
  name: 'cleanup-node',
  summary: "Stop the kubelet, and remove its pods, its service and Kubernetes' files",
  after: ['remove-etcd-member'],
  async run(work) {
    const { host, init, journal, target, configuration } = work;
    return changedIf([
      await init.stop(KUBELET),
      await init.remove(KUBELET, installedFiles(host.files, journal)),
      await removePods(work, new CriClient(host, target.criSocket)),
      await unmountBelow(work, KUBELET_DIR, configuration.unmountFlags),
      await removeNodeFiles(host, target, configuration),
    ]);
  },
};

const cleanupNetwork: Step<ResetContext> = {
  name: 'cleanup-network',
  summary: "Remove Kubernetes' packet rules, and the pod network's links and state",
  after: ['cleanup-node'],
  async run({ host, target, cleanupNetwork: isAskedFor }) {
    if (!isAskedFor) return skipped('--cleanup-network was not given');
    const status = await ifAnswered(() => new CriClient(host, target.criSocket).status());
    return changedIf([
      await removePacketRules(host),
      await removePodNetwork(host, status?.settings.cniConfDir ?? DEFAULT_CNI_CONF_DIR),
    ]);
  },
};

export const resetWorkflow: Workflow<ResetContext> = {
  command: 'reset',
  phases: [preflight, removeNode, removeEtcdMember, cleanupNode, cleanupNetwork],
};
