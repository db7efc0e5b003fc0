import type { ResetConfiguration } from '../../src/config/load-reset.ts';
import { nodeRef } from '../../src/kube/resources.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { CNI_CONF_DIR } from '../../src/model/paths.ts';
import { attemptRead } from '../../src/model/read.ts';
import { KUBELET, restoreEnabled } from '../../src/node/kubelet/service.ts';
import { removeOwnBridge, removePodNetwork } from '../../src/node/reset/cni.ts';
import type { ResetContext, ResetOptions } from '../../src/node/reset/context.ts';
import { copyMemberFiles, removeNodeFiles } from '../../src/node/reset/files.ts';
import { checkPrivileges, refuseOuterRuntime } from '../../src/node/reset/guards.ts';
import { kubeletRootDirs, volumeDirectories } from '../../src/node/reset/inventory.ts';
import { findNetworkLeft } from '../../src/node/reset/network-tools.ts';
import { removePacketRules } from '../../src/node/reset/packet-rules.ts';
import { removePods } from '../../src/node/reset/pods.ts';
import { finishReset, prepareReset } from '../../src/node/reset/prepare.ts';
import { removeMemberIfSafe, noteRemoval } from '../../src/node/reset/quorum.ts';
import { unmountBelow } from '../../src/node/reset/unmount.ts';
import { removeSchedule } from '../../src/node/schedule.ts';
import { releaseAddress, removeKeepalived } from '../../src/node/virtual-address.ts';
import type { Step, Workflow } from '../../src/pipeline/phase.ts';
import { stepsToRun } from '../../src/pipeline/plan.ts';
import { ownClient, RETRY_MS } from '../../src/state/current-settings.ts';
import { installedFiles } from '../../src/state/installed-files.ts';
import { runAfterChecks } from '../../src/state/run-after-checks.ts';
import type { Session } from '../../src/state/session.ts';

const preflight: Step<ResetContext> = {
  name: 'preflight',
  summary: 'Check that this host may be reset',
  isCheck: true,
  async run(context) {
    await refuseOuterRuntime(context.host, context.target.criSocket);
    checkPrivileges(context, context.configuration);
    return unchanged();
  },
};

const removeNode: Step<ResetContext> = {
  name: 'remove-node',
  summary: 'Delete the Node object, if this host is allowed to',
  async run(context) {
    const { node, target, journal } = context;
    const { kubeconfig } = context.options;
    const { nodeName } = target;
    if (!node || !nodeName) return skipped('there is no Node to delete');
    if (node.role === 'worker' && !kubeconfig) return skipped('a worker may not delete its own Node');
    const deletion = await attemptRead(async () =>
      (await ownClient(context, node, kubeconfig, RETRY_MS)).delete(nodeRef(nodeName)),
    );
    // The Node is then listed among the leftovers.
    if (deletion.status !== 'found') return skipped('the API server is unreachable, or denied the request');
    await journal.record(() => delete target.nodeName);
    return changedIf(deletion.value);
  },
};

const removeEtcdMember: Step<ResetContext> = {
  name: 'remove-etcd-member',
  summary: "Remove this node's etcd member",
  // The Node is deleted while this node's API server can still reach its etcd.
  after: ['remove-node'],
  async run(context) {
    const { target, journal } = context;
    if (!target.etcdDataDir || target.sparesEtcd) return skipped('this node runs no etcd of its own');
    if (target.leftEtcd) return unchanged();
    await releaseAddress(context, async () => target.clusterLivesOn !== false);
    const result = target.leftEtcd === false ? undefined : await removeMemberIfSafe(context);
    await journal.record(() => noteRemoval(target, result));
    if (!result) return skipped('the member could not be removed');
    return changedIf(result === 'left', result === 'last-member' ? 'it is the last member' : undefined);
  },
};

const cleanupNode: Step<ResetContext> = {
  name: 'cleanup-node',
  summary: "Stop the kubelet, and remove its pods, its service and Kubernetes' files",
  after: ['remove-etcd-member'],
  async run(context) {
    const { host, init, journal, target, configuration } = context;
    // Recorded only now: the node was intact until here, so other commands did not have to be blocked.
    await journal.record((data) => (data.reset = target));
    const installed = installedFiles(host.files, journal);
    return changedIf([
      await removeSchedule({ host, init, installed }),
      await removeKeepalived({ host, init, installed }),
      await init.stop(KUBELET),
      await init.remove(KUBELET, installed),
      await removePods(context, context.cri, kubeletRootDirs(target)),
      await unmountBelow(context, await volumeDirectories(host.files, target), configuration.unmountFlags),
      await removeOwnBridge(
        host,
        (await attemptRead(() => context.cri.status())).value?.settings.cniConfDir ?? CNI_CONF_DIR,
      ),
      await copyMemberFiles(context),
      await removeNodeFiles(context),
      // Last, since some inits start a service as soon as it is enabled.
      await restoreEnabled(context),
    ]);
  },
};

const cleanupNetwork: Step<ResetContext> = {
  name: 'cleanup-network',
  summary: "Remove Kubernetes' packet rules, and the pod network's links and state",
  after: ['cleanup-node'],
  async run({ host, cri, options, networkLeft }) {
    if (!options.cleanupNetwork) return skipped('--cleanup-network was not given');
    const rulesRemoved = await removePacketRules(host);
    // Only the runtime knows which network is the pods', so this fails if it does not answer.
    const { settings } = await cri.status();
    const directory = settings.cniConfDir ?? CNI_CONF_DIR;
    const linksRemoved = await removePodNetwork(host, directory);
    networkLeft.push(...(await findNetworkLeft(host, directory)));
    return changedIf([rulesRemoved, linksRemoved]);
  },
};

export const resetWorkflow: Workflow<ResetContext> = {
  command: 'reset',
  phases: [preflight, removeNode, removeEtcdMember, cleanupNode, cleanupNetwork],
};

/** Runs `nodeboot reset`, or one phase of it. Returns one line for each leftover. */
export async function runReset(
  session: Session,
  configuration: ResetConfiguration,
  options: ResetOptions,
): Promise<string[]> {
  const selection = { only: options.phase, skip: configuration.skipPhases };
  const runs = stepsToRun(resetWorkflow, selection).map(({ path }) => path);
  const context = await prepareReset(session, configuration, options, runs);
  const { journal, target } = context;
  const begin = async (): Promise<void> => journal.data.reset && journal.record((data) => (data.reset = target));
  await runAfterChecks(session, resetWorkflow, context, { selection, begin });

  if (runs.includes('cleanup-node')) return finishReset(context);
  if (target.leftEtcd) await journal.record((data) => (data.etcdMemberRemoved = true));
  return context.networkLeft;
}
