import { listNames } from '../../src/model/names.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { attemptRead } from '../../src/model/read.ts';
import { chooseControlPlane, holdLease, readCluster } from '../../src/remote/cluster.ts';
import type { ClusterContext } from '../../src/remote/context.ts';
import { stopAt } from '../../src/remote/findings.ts';
import { checkNames, checkOneCluster, namesOf, unlistedNodes } from '../../src/remote/guards.ts';
import type { RemoteHost } from '../../src/remote/remote-host.ts';
import { resetHost, type ResetOptions } from '../../src/remote/reset.ts';
import { lockControlPlanes, reachHosts, readStatuses } from '../../src/remote/survey.ts';
import type { Session } from '../../src/state/session.ts';
import { runStage, type HostStep } from './stage.ts';

/** Returns the hosts that are, or in a dry run would be, reset. */
export async function runClusterReset(
  session: Session,
  context: ClusterContext,
  options: ResetOptions,
): Promise<RemoteHost[]> {
  const { hosts } = context;
  stopAt(await reachHosts(context));
  if (!options.dryRun) await lockControlPlanes(context, 'cluster reset');
  stopAt(await readStatuses(context, { whenIdle: true }));
  stopAt([...checkNames(hosts), ...checkOneCluster(hosts)]);
  const nodes = hosts.filter(({ status }) => status?.state !== 'clean');
  if (options.dryRun || nodes.length === 0) return nodes;

  // A cluster that is down, or takes no writes, can be reset too.
  const controlPlane = chooseControlPlane(hosts);
  const { value: cluster } = await attemptRead(async () => controlPlane && readCluster(context, controlPlane));
  const lease = await attemptRead(async () => cluster && holdLease(context, cluster, 'cluster reset'));
  if (lease.status === 'unreadable' && lease.failure.kind === 'refused') throw lease.failure;
  const unlisted = cluster ? unlistedNodes(hosts, cluster) : [];
  const left = unlisted.length > 0 ? `\nThe file does not list ${listNames(unlisted)}, which will not be reset.` : '';
  await session.confirm(
    `This resets ${namesOf(nodes)}, and destroys the cluster with all its data.${left}\nReset them?`,
  );

  const stepOf = (host: RemoteHost): HostStep<ClusterContext> => ({
    host: host.name,
    name: 'reset',
    async run(own) {
      await resetHost(own, host, options);
      return changedIf(true, 'reset');
    },
  });
  const isControlPlane = ({ status }: RemoteHost): boolean => status?.role === 'control-plane';
  await runStage(session, context, nodes.filter((host) => !isControlPlane(host)).map(stepOf));
  for (const host of nodes.filter((one) => isControlPlane(one) && one !== controlPlane))
    await runStage(session, context, [stepOf(host)]);
  // The Lease is renewed through the last one, and goes with it.
  await lease.value?.release();
  if (controlPlane) await runStage(session, context, [stepOf(controlPlane)]);
  return nodes;
}
