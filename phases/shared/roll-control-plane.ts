import { guardEtcdRestart } from '../../src/lifecycle/health.ts';
import type { PlanInput } from '../../src/lifecycle/input.ts';
import { recordGenerated, refuseIfEdited } from '../../src/lifecycle/plan/apply.ts';
import { convergeRunningPod } from '../../src/lifecycle/roll.ts';
import { changedIf, skipped, type Outcome } from '../../src/model/outcome.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../../src/model/paths.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { followNewPeerUrl } from '../../src/node/peer-url.ts';
import type { Group } from '../../src/pipeline/phase.ts';

async function roll(context: ControlPlaneContext<PlanInput>, name: StaticPodName): Promise<Outcome> {
  const planned = context.input.plan.manifests[name];
  if (!planned && !(await context.host.files.exists(manifestPath(name))))
    return skipped(`${name} does not run on this node`);
  if (name === 'etcd' && planned?.content !== undefined) await guardEtcdRestart(context);
  if (planned?.content !== undefined) await refuseIfEdited(context.host.files, planned);
  if (planned) await recordGenerated(context, [planned]);
  const changed = await convergeRunningPod(context, name, planned?.content);
  return changedIf([changed, name === 'etcd' && (await followNewPeerUrl(context))]);
}

export const rollControlPlanePhase: Group<ControlPlaneContext<PlanInput>> = {
  name: 'control-plane',
  summary: 'Replace the static pods that have changed, one at a time, and roll back if one fails',
  phases: STATIC_PODS.map((name) => ({
    name: name.replace('kube-', ''),
    summary: `Replace ${name} if it has changed, and wait until it is healthy`,
    run: (context) => roll(context, name),
  })),
};
