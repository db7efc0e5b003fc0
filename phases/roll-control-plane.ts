import { wasWritten, type ChangeContext, type ChangeWork } from '../src/lifecycle/context.ts';
import { guardEtcdRestart } from '../src/lifecycle/health.ts';
import { previousPath } from '../src/lifecycle/previous-files.ts';
import { generationsOf, refreshStaticPod, replaceStaticPod } from '../src/lifecycle/roll.ts';
import type { ControlPlaneSettings } from '../src/model/config.ts';
import { changedIf, skipped, type Outcome } from '../src/model/outcome.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../src/model/paths.ts';
import { toYaml } from '../src/model/yaml.ts';
import { followNewPeerUrl } from '../src/node/peer-url.ts';
import { inputsChangedMs } from '../src/node/stale-pods.ts';
import { manifestHolds } from '../src/node/static-pod.ts';
import type { Step } from '../src/pipeline/phase.ts';

/** An attempt that was killed has written this manifest, going forward or going back. */
async function finishReplacing(
  work: ChangeWork<ControlPlaneSettings>,
  name: StaticPodName,
  manifest: string,
): Promise<void> {
  const isOriginal = manifest === (await work.host.files.read(previousPath(manifestPath(name))));
  const knownUid = isOriginal ? work.change.previous?.podUids[name] : undefined;
  const { fresh, old } = await generationsOf(work, name, knownUid);
  if (fresh.length === 0 || old.length > 0) await replaceStaticPod(work, name, { manifest, knownUid });
}

async function roll(work: ChangeWork<ControlPlaneSettings>, name: StaticPodName): Promise<Outcome> {
  const { host, pods } = work;
  const [pod, present] = [pods[name], await host.files.read(manifestPath(name))];
  if (!pod && present === undefined) return skipped(`this node runs no ${name}`);
  if (pod && !manifestHolds(present, pod)) {
    if (name === 'etcd') await guardEtcdRestart(work);
    await replaceStaticPod(work, name, { manifest: toYaml(pod) });
    return changedIf(true);
  }
  if (present !== undefined && (await wasWritten(work, [manifestPath(name)])))
    await finishReplacing(work, name, present);
  return changedIf(await refreshStaticPod(work, name, await inputsChangedMs(host, name)));
}

/** A step for each static pod, in the order in which they depend on each other. */
export const rollSteps: Step<ChangeContext<ControlPlaneSettings>>[] = STATIC_PODS.map((name) => ({
  name: name.replace('kube-', ''),
  summary: `Replace ${name} if it has changed, and wait until it works`,
  async run(work) {
    const outcome = await roll(work, name);
    return name === 'etcd' && (await followNewPeerUrl(work)) ? changedIf(true) : outcome;
  },
}));
