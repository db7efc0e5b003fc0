import { ROTATION_PLAN } from '../../src/lifecycle/encryption/rotate.ts';
import { refused } from '../../src/model/failure.ts';
import { changedIf, type Outcome } from '../../src/model/outcome.ts';
import { advice } from '../../src/model/remedy.ts';
import { chooseControlPlane, holdLease, readCluster } from '../../src/remote/cluster.ts';
import type { ClusterContext } from '../../src/remote/context.ts';
import { isRotating, nextTurn, takeTurn, type Turn } from '../../src/remote/encryption.ts';
import { stopAt } from '../../src/remote/findings.ts';
import { checkNames, checkOneCluster } from '../../src/remote/guards.ts';
import { excuseUnhealthy, requireHealthy } from '../../src/remote/health.ts';
import { lockControlPlanes, reachHosts, readStatuses } from '../../src/remote/survey.ts';
import type { EncryptionProgress } from '../../src/state/encryption.ts';
import type { Session } from '../../src/state/session.ts';
import { afterFirstChange, runStage } from './stage.ts';

const SETTLE_MS = 60_000;

/** Workers have no part in it, and need not be reachable. */
export async function runClusterRotateKey(
  session: Session,
  all: ClusterContext,
  { dryRun, resume }: { dryRun?: boolean; resume?: boolean },
): Promise<EncryptionProgress & { begins: boolean }> {
  const context = { ...all, hosts: all.hosts.filter((host) => host.isControlPlane) };
  const { hosts } = context;
  stopAt(await reachHosts(context));
  if (!dryRun) await lockControlPlanes(context, 'cluster rotate-key');
  stopAt(await readStatuses(context, { whenIdle: true }));
  stopAt([...checkNames(hosts), ...checkOneCluster(hosts)]);
  const first = chooseControlPlane(hosts);
  if (!first) throw refused('not-a-node', "None of the file's control planes is a node.");
  if (!dryRun) await holdLease(context, await readCluster(context, first), 'cluster rotate-key');
  excuseUnhealthy(context);
  // `maintain` may have gone on until the Lease was taken.
  await requireHealthy(
    context,
    hosts.filter((host) => host.isNode && !isRotating(host)),
    { withinMs: SETTLE_MS },
  );

  const found = hosts.find((host) => host.status?.encryption)?.status?.encryption;
  if (!found && !hosts.some(isRotating)) {
    throw refused('encryption-off', 'This cluster has no key of encryptSecrets to rotate.', {
      remedies: [advice('Set `encryptSecrets: true` in the NodebootConfiguration, and run `nodeboot cluster apply`.')],
    });
  }
  let progress = found ?? { stage: 'add-key', keys: [], waitingFor: [] };
  let begins = !resume && progress.stage === 'done';
  const result = { begins };
  if (dryRun) return { ...progress, ...result };
  if (begins) await session.confirm(`${ROTATION_PLAN} Rotate the key?`);
  else if (progress.stage !== 'done') session.say(`Resuming at the stage ${progress.stage}.`);

  const next = (): Turn | undefined => nextTurn(context, progress) ?? (begins ? { host: first, begins } : undefined);
  await afterFirstChange(async () => {
    for (let turn = next(); turn; turn = next()) {
      const current = turn;
      const stage = current.begins ? 'add-key' : progress.stage;
      begins &&= !current.begins;
      const run = async (own: ClusterContext): Promise<Outcome> => {
        progress = await takeTurn(own, current);
        return changedIf(true, stage);
      };
      await runStage(session, context, [{ host: current.host.name, name: stage, run }]);
    }
  });
  return { ...progress, ...result };
}
