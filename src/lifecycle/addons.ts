// CoreDNS and kube-proxy in a cluster that is in use. What this node's settings change is laid over the live workload.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import { imageTagOf } from '../../templates/images.ts';
import type { Host } from '../host/host.ts';
import { hasStatus, type KubeClient } from '../kube/client.ts';
import { imageTagIn } from '../kube/manifest.ts';
import { systemRef, type Reference } from '../kube/resources.ts';
import { changes } from '../merge/changes.ts';
import { mergeThreeWay } from '../merge/three-way.ts';
import type { NodeSettings } from '../model/config.ts';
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
import { withProxyOf } from './plan/proxy.ts';
import { refuseConflicts } from './plan/report.ts';
import { basesOf, type MergeResult, type Target } from './plan/target.ts';
import { isUnsetInWorkload } from './plan/unset.ts';

/** A Deployment has the same parts. */
type Workload = DaemonSet & { apiVersion: string; kind: string; metadata: { name: string } };

export interface PlannedAddon extends MergeResult<JsonObject> {
  live: Workload;
}

function referenceOf(addon: Addon): Reference {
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

/** A tag that an upgrade by either tool, on any control plane, may have given it. */
function isReleasesTag(addon: Addon, tag: string, from: NodeSettings, to: NodeSettings): boolean {
  if (addon === 'kube-proxy') return isReleaseTag(tag);
  const reached = RELEASES.filter(({ minor }) => minor <= minorOf(to.cluster.kubernetesVersion));
  return from.cluster.dns.imageTag === undefined && reached.some(({ coreDns }) => coreDns === tag);
}

/** Undefined for an addon that was removed, which stays so. `--discard-edits` settles only its conflicts. */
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
  const isEdit = !isReleasesTag(addon, tag, from, target.to) && !otherBases.some((one) => tagIn(one, addon) === tag);
  // Another control plane may have upgraded it since this one's record.
  const base = isEdit ? recorded : withTag(recorded, addon, tag);
  if (target.replacesProxy) otherBases.push(withProxyOf(current, base));

  // The addons may be waiting for the last control plane, and a reconfigure does not move them on.
  const keepsTag = !target.isUpgrade && imageTagOf(from.cluster, addon) === imageTagOf(target.to.cluster, addon);
  const next = withTag(await make(target.to), addon, keepsTag ? tagIn(base, addon) : undefined);
  const versions = { base, otherBases, current, next, overrule: target.discardEdits };
  const { value, conflicts } = mergeThreeWay(versions, isUnsetInWorkload);
  const result = value as JsonObject;
  const changed = changes(current, result, isUnsetInWorkload);
  return { name, live, current, generated: next, result, changes: changed, edits: [], conflicts };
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

/** The images that these addons are to get. */
export function newImagesOf(addons: PlannedAddon[]): string[] {
  const templates = addons.flatMap(
    ({ result, changes: { length } }) => (length > 0 && (result as DaemonSet).spec?.template) || [],
  );
  return imagesOf(templates);
}

function withPart(live: Workload, part: JsonObject): Workload {
  const { metadata, spec } = part as DaemonSet;
  return {
    ...live,
    metadata: { ...live.metadata, labels: metadata?.labels, annotations: metadata?.annotations },
    spec,
  };
}

/** Its controller writes the workload's status all the time, so an update may take several attempts. */
async function retryingConflicts<Value>(attempt: () => Promise<Value>): Promise<Value> {
  for (let left = 10; ; left--) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || left === 0) throw error;
    }
  }
}

async function rollBackAddon(
  context: NodeContext<PlanInput>,
  api: KubeClient,
  addon: Addon,
  cause: Failure,
): Promise<never> {
  const { journal } = context;
  const { change } = context.input;
  const template = change.addons?.[addon]?.template as NonNullable<Workload['spec']>['template'];
  await retryingConflicts(async () => {
    const live = await api.get<Workload>(referenceOf(addon));
    if (live?.spec) await api.replace({ ...live, spec: { ...live.spec, template } });
  });
  await journal.record(() => delete change.addons?.[addon]);
  const skip = change.command === 'upgrade' ? `, or leave it out with --skip-phases addon/${addon}` : '';
  const remedies = [advice(`Fix the cause and run the command again${skip}.`)];
  const note = infoFinding('rolled-back', `${addon} has its old image and settings again.`, { remedies });
  throw new Failure('failed', [...cause.findings, note]);
}

/** Returns once a new pod works, and otherwise puts the old ones back. Its ConfigMap is the operator's. */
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
    if (found.changes.length > 0) await api.replace(withPart(live, result));
    return found;
  });
  if (!planned) return skipped(`${addon} is not installed`);

  const before = change.addons?.[addon];
  const note =
    before &&
    (await waitForNewPod(context, api, planned.live, before.revisions).catch((error: unknown) => {
      if (!(error instanceof Failure) || host.signal.aborted) throw error;
      return rollBackAddon(context, api, addon, error);
    }));
  delete change.addons?.[addon];
  await recordGenerated(context, [planned]);
  return before || planned.changes.length > 0 ? changedIf(true, note ?? tagIn(planned.result, addon)) : unchanged();
}
