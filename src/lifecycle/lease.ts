import { takeLease } from '../kube/lease.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { refused } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { LEASE_HOLDER_VARIABLE } from '../model/lease-holder.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import type { ChangeRecord } from '../state/journal.ts';
import type { Session } from '../state/session.ts';
import { readStoredSettings } from '../state/stored-settings.ts';
import { anyApiServer } from './any-api-server.ts';
import { liveClient, type OpenNode } from './open-node.ts';
import { meaningfulDifferences } from './reconfigure/desired.ts';

/** Scripts start a command on all control planes at once, and each then waits its turn. */
const PATIENCE_MS = 15 * 60_000;

/** The plan was made before the wait, from stored settings that the last holder may have replaced. */
async function refuseStalePlan(session: Session, node: OpenNode, { to }: ChangeRecord): Promise<void> {
  const { value: stored } = await attemptRead(async () => readStoredSettings(await liveClient(session, node)));
  if (!stored) return;
  const isKnownTo = (settings: NodeSettings): boolean => {
    const cluster = { ...stored.cluster, kubernetesVersion: settings.cluster.kubernetesVersion };
    return meaningfulDifferences(settings, { ...settings, ...stored, cluster }).length === 0;
  };
  const hasKnownVersion = [node.storedVersion, to.cluster.kubernetesVersion].includes(stored.cluster.kubernetesVersion);
  if (hasKnownVersion && (isKnownTo(node.settings) || isKnownTo(to))) return;
  throw refused('cluster-busy', "Another command has changed the cluster's configuration since this one read it.", {
    remedies: [advice('Run the command again.')],
  });
}

/** Runs a change to a control plane while no other is being changed. A repair of a cluster that is down needs no Lease. */
export async function underLease(
  session: Session,
  { node, change }: { node: OpenNode; change: ChangeRecord },
  run: () => Promise<void>,
): Promise<void> {
  const { host } = session;
  const { command } = change;
  if (host.isPreview || node.source !== 'cluster' || !isControlPlane(node.settings)) return run();
  const caller = host.machine.environment[LEASE_HOLDER_VARIABLE];
  const claim = { holder: caller || node.settings.node.name, command };
  const taken = await attemptRead(() =>
    takeLease(session, anyApiServer(session, node), { ...claim, patienceMs: PATIENCE_MS }),
  );
  if (taken.status === 'unreadable') {
    if (taken.failure.kind === 'refused') throw taken.failure;
    // Such as a full etcd, which this change may be about to repair.
    const cause = `The cluster's Lease cannot be taken, so see to it that nobody else changes a control plane now. ${taken.failure.message}`;
    session.report(warningFinding('lease-not-taken', cause));
  }
  try {
    if (taken.value) await refuseStalePlan(session, node, change);
    await run();
  } finally {
    await (caller ? taken.value?.stopRenewing() : taken.value?.release());
  }
}
