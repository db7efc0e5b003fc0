// Updates CoreDNS and kube-proxy in a running cluster, by merging the changed settings into the live workload.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import { imageTagOf } from '../../templates/images.ts';
import type { Host } from '../host/host.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { imageTagIn } from '../kube/manifest.ts';
import { systemRef, type Reference } from '../kube/resources.ts';
import type { ClusterConfiguration, NodeSettings } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import { infoFinding } from '../model/finding.ts';
import { toJson, type JsonObject } from '../model/json.ts';
import { changedIf, skipped, unchanged, type Outcome } from '../model/outcome.ts';
import { RELEASES } from '../model/releases.ts';
import { advice } from '../model/remedy.ts';
import { isReleaseTag, minorOf } from '../model/version.ts';
import { addonObjects, ADDONS, editablePart, isDisabled, workloadName, type Addon } from '../node/addons.ts';
import type { ControlPlaneContext, NodeContext } from '../node/context.ts';
import { revisionsOf, waitForNewPod } from './addon-rollout.ts';
import { imagesOf } from './checks.ts';
import type { PlanInput } from './input.ts';
import { recordGenerated } from './plan/apply.ts';

import { withProxyOf } from './plan/manifests.ts';
import { refuseConflicts } from './plan/report.ts';
import { basesOf, mergeObject, type MergeResult, type Target } from './plan/target.ts';
import { isUnsetInWorkload } from './plan/unset.ts';

/** Also stands for a Deployment, which has the same fields. */
type Workload = DaemonSet & { apiVersion: string; kind: string; metadata: { name: string } };

export interface PlannedAddon extends MergeResult<JsonObject> {
  live: Workload;
}

export function referenceOf(addon: Addon): Reference {
  return systemRef(addon === 'coredns' ? 'Deployment' : 'DaemonSet', addon, 'apps/v1');
}

function tagIn(document: unknown, addon: Addon): string | undefined {
  const containers = (document as DaemonSet).spec?.template.spec?.containers.filter(({ name }) => name === addon);
  return containers && imageTagIn({ spec: { containers } });
}

function withTag(document: unknown, addon: Addon, tag: string | undefined): JsonObject {
  const copy = structuredClone(document) as DaemonSet;
  const container = copy.spec?.template.spec?.containers.find(({ name }) => name === addon);
  if (container && tag) container.image &&= container.image.replace(/:[^:@/]+$/, `:${tag}`);
  return toJson(copy);
}

/** Whether an upgrade by nodeboot or kubeadm, on any control-plane node, may have set this tag. */
export function isUpgradeTag(addon: Addon, tag: string, from: ClusterConfiguration, to: ClusterConfiguration): boolean {
  if (addon === 'kube-proxy') return isReleaseTag(tag);
  const reached = RELEASES.filter(({ minor }) => minor <= minorOf(to.kubernetesVersion));
  return from.dns.imageTag === undefined && reached.some(({ coreDns }) => coreDns === tag);
}

/**
 * Undefined for an addon that was deleted, which is not reinstalled. `--discard-edits` only resolves conflicts here.
 */
async function planAddon(host: Host, api: KubeClient, target: Target, addon: Addon): Promise<PlannedAddon | undefined> {
  const live = await api.get<Workload>(referenceOf(addon));
  const { localAPIEndpoint } = target.to;
  if (!live || !localAPIEndpoint) return undefined;
  const name = workloadName(live);
  const make = async (settings: NodeSettings): Promise<JsonObject> =>
    editablePart((await addonObjects(host, { localAPIEndpoint, ...settings }, addon)).at(-1) ?? {});
  const current = editablePart(live);
  const { base: recorded, otherBases = [] } = await basesOf(target, name, make);
  const [from = target.to] = target.earlier;
  const tag = tagIn(current, addon) ?? '';
  const isEdit =
    !isUpgradeTag(addon, tag, from.cluster, target.to.cluster) && !otherBases.some((one) => tagIn(one, addon) === tag);
  // Another control-plane node may have upgraded the addon since this node recorded it.
  const base = isEdit ? recorded : withTag(recorded, addon, tag);
  if (target.replacesProxy) otherBases.push(withProxyOf(current, base));

  // The addon upgrade may be waiting for the last control-plane node, and a reconfigure must not start it.
  const keepsTag = !target.isUpgrade && imageTagOf(from.cluster, addon) === imageTagOf(target.to.cluster, addon);
  const next = withTag(await make(target.to), addon, keepsTag ? tagIn(base, addon) : undefined);
  const versions = { base, otherBases, current, next, preferNext: target.discardEdits };
  return { ...mergeObject(name, versions, isUnsetInWorkload), live };
}

export async function planAddons(
  host: Host,
  api: KubeClient,
  target: Target,
  addons: readonly Addon[] = ADDONS,
): Promise<PlannedAddon[]> {
  const enabled = addons.filter((addon) => !isDisabled(target.to, addon));
  return (await Promise.all(enabled.map((addon) => planAddon(host, api, target, addon)))).flatMap((one) => one ?? []);
}

/** The tag that an addon will have, which is the present one if that was set by hand. */
export function newTagOf(addons: PlannedAddon[], addon: Addon): string | undefined {
  const planned = addons.find(({ live }) => live.metadata.name === addon);
  return planned && tagIn(planned.result, addon);
}

/** The images of the addons that will change. */
export function newImagesOf(addons: PlannedAddon[]): string[] {
  const changed = addons.filter(({ changes }) => changes.length > 0);
  return imagesOf(changed.flatMap(({ result }) => (result as DaemonSet).spec?.template ?? []));
}

/** The controller keeps writing the workload's status, so an update may need several attempts. */
async function retryingConflicts<Value>(attempt: () => Promise<Value>): Promise<Value> {
  for (let left = 10; ; left--) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || left === 0) throw error;
    }
  }
}

async function rollBackAddon(context: NodeContext<PlanInput>, addon: Addon, cause: Failure): Promise<never> {
  const { journal } = context;
  const { change } = context.input;
  const api = await context.api();
  const template = change.addons?.[addon]?.template as NonNullable<Workload['spec']>['template'];
  await retryingConflicts(async () => {
    const live = await api.get<Workload>(referenceOf(addon));
    if (live?.spec) await api.replace({ ...live, spec: { ...live.spec, template } });
  });
  await journal.record(() => delete change.addons?.[addon]);
  const skip = change.command === 'upgrade' ? `, or skip the addon with --skip-phases addon/${addon}` : '';
  const remedies = [advice(`Fix the cause and run the command again${skip}.`)];
  const note = infoFinding('rolled-back', `${addon} was rolled back to its previous image and settings.`, { remedies });
  throw new Failure('failed', [...cause.findings, note]);
}

/** Returns once a new pod is Ready, and otherwise rolls the workload back. The addon's ConfigMap is not changed. */
export async function updateAddon(context: ControlPlaneContext<PlanInput>, addon: Addon): Promise<Outcome> {
  const { host, journal } = context;
  const { change, plan } = context.input;
  const api = await context.api();
  const planned = await retryingConflicts(async () => {
    const found = await planAddon(host, api, plan.target, addon);
    if (!found) return undefined;
    refuseConflicts([found]);
    const { live, result } = found;
    if (found.changes.some(({ field }) => field.startsWith('spec.template')) && !change.addons?.[addon]) {
      const before = { template: toJson(live.spec?.template ?? {}), revisions: await revisionsOf(api, live) };
      await journal.record(() => (change.addons = { ...change.addons, [addon]: before }));
    }
    const { metadata: { labels, annotations } = {}, spec } = result as DaemonSet;
    const updated: Workload = { ...live, metadata: { ...live.metadata, labels, annotations }, spec };
    if (found.changes.length > 0) await api.replace(updated);
    return found;
  });
  if (!planned) return skipped(`${addon} is not installed`);

  const before = change.addons?.[addon];
  const rollBack = (error: unknown): Promise<never> => {
    if (!(error instanceof Failure) || host.signal.aborted) throw error;
    return rollBackAddon(context, addon, error);
  };
  const note = before && (await waitForNewPod(context, api, planned.live, before.revisions).catch(rollBack));
  delete change.addons?.[addon];
  await recordGenerated(context, [planned]);
  return before || planned.changes.length > 0 ? changedIf(true, note ?? tagIn(planned.result, addon)) : unchanged();
}
