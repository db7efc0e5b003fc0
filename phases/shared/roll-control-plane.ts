import type { PlanContext, PlanWork } from '../../src/lifecycle/context.ts';
import { guardEtcdRestart } from '../../src/lifecycle/health.ts';
import { recordGenerated, refuseIfEdited } from '../../src/lifecycle/plan/apply.ts';
import { convergeRunningPod } from '../../src/lifecycle/roll.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { changedIf, skipped, type Outcome } from '../../src/model/outcome.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../../src/model/paths.ts';
import { followNewPeerUrl } from '../../src/node/peer-url.ts';
import type { Step } from '../../src/pipeline/phase.ts';

async function roll(context: PlanWork<ControlPlaneSettings>, name: StaticPodName): Promise<Outcome> {
  const planned = context.plan.manifests[name];
  if (!planned && !(await context.host.files.exists(manifestPath(name)))) return skipped(`this node runs no ${name}`);
  if (name === 'etcd' && planned?.content !== undefined) await guardEtcdRestart(context);
  if (planned?.content !== undefined) await refuseIfEdited(context.host.files, planned);
  if (planned) await recordGenerated(context, [planned]);
  const changed = await convergeRunningPod(context, name, planned?.content);
  return changedIf([changed, name === 'etcd' && (await followNewPeerUrl(context))]);
}

/** A step for each static pod, in the order in which they depend on each other. */
export const rollSteps: Step<PlanContext<ControlPlaneSettings>>[] = STATIC_PODS.map((name) => ({
  name: name.replace('kube-', ''),
  summary: `Replace ${name} if it has changed, and wait until it works`,
  run: (context) => roll(context, name),
}));
