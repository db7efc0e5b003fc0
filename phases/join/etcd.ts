import { explainNoPeers } from '../../src/diagnosis/components/etcd-peers.ts';
import { reachEtcd, stackedEtcd } from '../../src/etcd/access.ts';
import {
  addLocalLearner,
  initialClusterOf,
  promoteLocalLearner,
  removeLocalLearner,
  waitUntilMemberCanBeAdded,
  type AddMemberContext,
} from '../../src/etcd/join.ts';
import { hasData, localMemberOf } from '../../src/etcd/local.ts';
import { memberAt } from '../../src/etcd/member.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { Failure } from '../../src/model/failure.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { kubeconfigPath, manifestPath } from '../../src/model/paths.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { convergeStaticPod, staticPod } from '../../src/node/static-pod.ts';
import type { Step } from '../../src/pipeline/phase.ts';

async function memberContext(
  context: ControlPlaneContext,
  timeoutMs = milliseconds(context.settings.timeouts.etcdAPICall),
): Promise<AddMemberContext> {
  const { host, progress, report, waiting, settings, journal, kubeconfigDir } = context;
  const access = await stackedEtcd(host.files, settings.cluster.certificatesDir);
  const etcd = await reachEtcd(context, access, { timeoutMs, kubeconfig: kubeconfigPath('admin', kubeconfigDir) });
  const local = localMemberOf(await staticPod(context, 'etcd'));
  return { host, progress, report, waiting, etcd, local, timeoutMs, earlierPeerUrl: journal.data.etcdMember?.peerUrl };
}

export const checkEtcdStep: Step<ControlPlaneContext> = {
  name: 'check-etcd',
  summary: 'Check that etcd can take a new member',
  showsAsDone: true,
  async run(context) {
    if (!context.settings.cluster.etcd.local) return skipped('etcd is external');
    await waitUntilMemberCanBeAdded(await memberContext(context));
    return unchanged();
  },
};

/** Never adds the member again, since the operator may have removed it. Only a missing manifest is restored. */
async function restoreManifest(context: ControlPlaneContext): Promise<boolean> {
  if (await context.host.files.exists(manifestPath('etcd'))) return convergeStaticPod(context, 'etcd');
  const { etcd, local } = await memberContext(context, 0).catch(async (error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    return { etcd: undefined, local: localMemberOf(await staticPod(context, 'etcd')) };
  });
  const members = await etcd?.members({ stale: true });
  if (members && !memberAt(members, local.peerUrl)) return false;
  const initialCluster = members ? initialClusterOf(members, local) : `${local.name}=${local.peerUrl}`;
  return convergeStaticPod(context, 'etcd', initialCluster);
}

export const etcdJoinStep: Step<ControlPlaneContext> = {
  name: 'etcd-join',
  summary: "Add this node's etcd member as a learner, and promote it",
  writesFiles: true,
  repair: async (context) =>
    context.settings.cluster.etcd.local ? changedIf(await restoreManifest(context)) : skipped('etcd is external'),
  async run(context) {
    const { host, settings, journal } = context;
    if (!settings.cluster.etcd.local) return skipped('etcd is external');

    const joining = await memberContext(context);
    const { peerUrl, dataDir } = joining.local;
    const noteIntent = (): Promise<void> => journal.record((data) => (data.etcdMember = { peerUrl }));
    const { members, added } = await addLocalLearner(joining, noteIntent);
    const member = memberAt(members, peerUrl);
    if (!member) throw new Error(`etcd does not list ${peerUrl}, which it has just added`);

    try {
      // A member with data ignores --initial-cluster, and changing it in the manifest would only cause a restart.
      const hasStarted = (await hasData(host.files, dataDir)) && (await host.files.exists(manifestPath('etcd')));
      const initialCluster = hasStarted ? undefined : initialClusterOf(members, joining.local);
      const wrote = await convergeStaticPod(context, 'etcd', initialCluster);
      await promoteLocalLearner(joining, member, (await context.watch()).over(['etcd']), () => explainNoPeers(host));
      await journal.record((data) => delete data.etcdMember);
      return changedIf([added, wrote, member.learner]);
    } catch (error) {
      // Report the original error. If the learner cannot be removed, the next join that it blocks names it.
      if (!host.signal.aborted) await removeLocalLearner(joining).catch(() => {});
      throw error;
    }
  },
};
