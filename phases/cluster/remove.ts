import { nodeRef } from '../../src/kube/resources.ts';
import { changedIf, type Outcome } from '../../src/model/outcome.ts';
import { holdLease, readMembers } from '../../src/remote/cluster.ts';
import type { ClusterContext } from '../../src/remote/context.ts';
import { drain } from '../../src/remote/drain.ts';
import { prepareRemoval, removalSteps, type Removal } from '../../src/remote/remove.ts';
import { resetHost, type ResetOptions } from '../../src/remote/reset.ts';
import type { Session } from '../../src/state/session.ts';
import { runStage } from './stage.ts';

async function remove(context: ClusterContext, removal: Removal, options: ResetOptions): Promise<Outcome> {
  const { name, cluster, host, member, drains } = removal;
  const { kubectl } = cluster;
  if (drains) await drain(context, kubectl, name);
  if (host) await resetHost(context, host, options);
  // A control plane's reset has done both of these, if it could.
  if (member && (await readMembers(cluster)).some(({ id }) => id === member.id)) {
    context.progress('removing its etcd member');
    await kubectl.host.nodeboot(['etcd', 'remove', member.id, '--yes']);
  }
  await kubectl.delete(nodeRef(name));
  return changedIf(true, 'removed');
}

export async function runRemove(
  session: Session,
  context: ClusterContext,
  word: string,
  options: ResetOptions,
): Promise<Removal> {
  const removal = await prepareRemoval(context, word, options);
  const steps = removalSteps(removal);
  if (options.dryRun || steps.length === 0) return removal;
  await holdLease(context, removal.cluster, 'cluster remove');
  await session.confirm(`${[`To remove ${removal.name}, nodeboot will:`, ...steps].join('\n  - ')}\nRemove it?`);
  await runStage(session, context, [
    { host: removal.name, name: 'remove', run: (own) => remove(own, removal, options) },
  ]);
  return removal;
}
