import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Container, Pod } from 'kubernetes-types/core/v1';
import { API_BURST_FLAG, FLEX_VOLUME } from '../../../templates/static-pods/controllers.ts';
import { PROBE_PORT } from '../../../templates/static-pods/pod.ts';
import { componentContainer, effectiveFlags } from '../../diagnosis/checks/pod-command.ts';
import { INTERIM_ANNOTATION } from '../../diagnosis/components/manifest.ts';
import type { Host } from '../../host/host.ts';
import { imageTagIn } from '../../kube/manifest.ts';
import { editYaml } from '../../merge/edit-yaml.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { ControlPlaneSettings, NodeSettings } from '../../model/config.ts';
import { dig, isObject, sameMeaning, toJson, type Difference, type JsonObject } from '../../model/json.ts';
import { manifestPath, type StaticPodName } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { isReleaseTag } from '../../model/version.ts';
import { earlierStaticPod, staticPod } from '../../node/static-pod.ts';
import { withRunningEtcd } from '../etcd-version.ts';
import { allowingEarlierForm, type Forms } from './earlier-form.ts';
import { basesOf, mergeDocument, replacementOf, type Target, type PlannedFile } from './target.ts';
import { asYamlFile, parseFile } from './yaml-file.ts';

export type PlannedManifest = PlannedFile<Pod>;

function isPod(document: JsonObject): boolean {
  const containers = dig(document, 'spec', 'containers');
  return Array.isArray(containers) && containers.length > 0 && containers.every(isObject);
}

function probesOf({ livenessProbe, readinessProbe, startupProbe }: Container): { port: number | string }[] {
  return [livenessProbe, readinessProbe, startupProbe].flatMap((probe) => probe?.httpGet ?? []);
}

/** kubeadm started naming the probe port in patch releases. That is neither a manual edit nor a reason to restart. */
export function withPortNumbers(document: unknown): JsonObject {
  const pod = structuredClone(document) as Pod;
  const container = componentContainer(pod);
  const port = container?.ports?.find(({ name }) => name === PROBE_PORT);
  if (container && port) {
    for (const get of probesOf(container)) if (get.port === PROBE_PORT) get.port = port.containerPort;
    container.ports = container.ports?.filter((other) => other !== port);
    if (container.ports?.length === 0) delete container.ports;
  }
  return toJson(pod);
}

function withPortName(document: JsonObject, ...models: (Pod | undefined)[]): JsonObject {
  const pod = structuredClone(document) as Pod;
  const container = componentContainer(pod);
  const port = models.flatMap((model) => (model && componentContainer(model)?.ports) ?? []);
  const named = port.find(({ name }) => name === PROBE_PORT);
  const number = container && probesOf(container)[0]?.port;
  if (!container || !named || typeof number !== 'number') return document;
  if (container.ports?.some(({ containerPort }) => containerPort === number)) return document;
  for (const get of probesOf(container)) if (get.port === number) get.port = PROBE_PORT;
  container.ports = [{ ...named, containerPort: number }, ...(container.ports ?? [])];
  return toJson(pod);
}

/** A pod's version is not a manual edit, even if the stored configuration has a newer or older one. */
function atOwnVersion<Settings extends NodeSettings>(settings: Settings, name: StaticPodName, pod?: Pod): Settings {
  const tag = imageTagIn(pod);
  if (!tag || !isReleaseTag(tag)) return settings;
  if (name === 'etcd') return withRunningEtcd({ manifests: { etcd: pod } }, settings);
  return { ...settings, cluster: { ...settings.cluster, kubernetesVersion: tag } };
}

function flagValues(document: unknown): Map<string, string[]> {
  const container = componentContainer(document as Pod);
  const values = new Map<string, string[]>();
  for (const { name, value } of container ? effectiveFlags(container) : []) {
    values.set(name, [...(values.get(name) ?? []), value]);
  }
  return values;
}

/** New flag values that a manual edit would override, as a flag in `args` overrides one in `command`. */
function overriddenFlags(base: unknown, next: JsonObject, result: JsonObject): Difference[] {
  const [was, wanted, merged] = [flagValues(base), flagValues(next), flagValues(result)];
  return [...wanted].flatMap(([name, values]) =>
    sameMeaning(values, was.get(name)) || merged.get(name)?.at(-1) === values.at(-1)
      ? []
      : { field: `--${name}`, before: merged.get(name)?.at(-1), after: values.at(-1) },
  );
}

/** nodeboot's `--kube-api-burst` only speeds up the first start, so it is not added to a pod that runs without it. */
function withoutBurstFlag<Document>(pod: Document, { cluster }: NodeSettings, current: Pod | undefined): Document {
  const isWanted =
    !current ||
    flagValues(current).has('kube-api-burst') ||
    argumentValue(cluster.controllerManager.extraArgs, 'kube-api-burst') !== undefined;
  const copy = structuredClone(pod);
  const container = componentContainer(copy as Pod);
  if (container && !isWanted) container.command &&= container.command.filter((word) => word !== API_BURST_FLAG);
  return copy;
}

function hasFlexVolumes(pod: Pod | undefined): boolean {
  return pod?.spec?.volumes?.some(({ name }) => name === FLEX_VOLUME) ?? false;
}

function containersOf(document: unknown): Container[] {
  return ((document as DaemonSet).spec?.template ?? (document as Pod)).spec?.containers ?? [];
}

/**
 * `base` with the `*_proxy` variables of `current`. kubeadm and nodeboot 0.1.0 copied all of them, passwords included.
 */
export function withProxyOf(current: unknown, base: unknown): JsonObject {
  const copy = toJson(base ?? {});
  const isProxy = ({ name }: { name: string }): boolean => /_proxy$/i.test(name);
  for (const container of containersOf(copy)) {
    const found = containersOf(current).find(({ name }) => name === container.name)?.env ?? [];
    container.env = [...(container.env ?? []).filter((one) => !isProxy(one)), ...found.filter(isProxy)];
  }
  return copy;
}

/** `to` is `target.to`, except for an etcd that keeps its version. */
export async function planManifest(
  host: Host,
  target: Target,
  name: StaticPodName,
  to: ControlPlaneSettings,
): Promise<PlannedManifest> {
  const path = manifestPath(name);
  const text = await host.files.read(path);
  const found = parseFile(target, path, text, isPod) as Pod | undefined;
  const isInterim = found?.metadata?.annotations?.[INTERIM_ANNOTATION] !== undefined;
  delete found?.metadata?.annotations?.[INTERIM_ANNOTATION];
  if (sameMeaning(found?.metadata?.annotations, {})) delete found?.metadata?.annotations;

  const generate = async (settings: ControlPlaneSettings): Promise<Pod> =>
    withoutBurstFlag(await staticPod({ host, settings }, name), settings, found);
  const asWritten = (settings: NodeSettings): ControlPlaneSettings => ({
    ...atOwnVersion(settings, name, found),
    localAPIEndpoint: settings.localAPIEndpoint ?? to.localAPIEndpoint,
  });
  const make = (settings: NodeSettings): Promise<Pod> => generate(asWritten(settings));
  const formsOf = async (settings: NodeSettings): Promise<Forms | undefined> => {
    const pod = await earlierStaticPod({ host, settings: asWritten(settings) }, name);
    const present = pod && (await attemptRead(() => make(settings))).value;
    return (
      present && { present: withPortNumbers(present), earlier: withPortNumbers(withoutBurstFlag(pod, settings, found)) }
    );
  };
  const replacement = replacementOf(target, path) as Pod | undefined;
  const next = replacement ?? (await (target.isUpgrade || name === 'etcd' ? generate(to) : make(to)));
  const earlier = target.earlier.filter(({ cluster }) => name !== 'etcd' || cluster.etcd.local);
  const { base = toJson(next), otherBases = [] } = await basesOf({ ...target, earlier }, path, make);
  if (target.replacesProxy && found) otherBases.push(withProxyOf(found, base));
  const documents = {
    base: withPortNumbers(withoutBurstFlag(base, earlier[0] ?? to, found)),
    otherBases: otherBases.map(withPortNumbers),
    current: found && withPortNumbers(found),
    next: withPortNumbers(next),
  };
  // Once the record has no FlexVolume mount, one in the file was added by hand.
  const recorded = target.recorded[path] as Pod | undefined;
  const isPastEarlierForm = recorded !== undefined && hasFlexVolumes(found) && !hasFlexVolumes(recorded);
  const forms = earlier[0] && !replacement && !isPastEarlierForm ? await formsOf(earlier[0]) : undefined;
  const merged = allowingEarlierForm(documents, forms);
  const outcome = mergeDocument(target, path, merged);

  const overridden =
    outcome.conflicts.length > 0 ? [] : overriddenFlags(merged.base, outcome.generated, outcome.result);
  const result = withPortName(outcome.result, next, found);
  const file = asYamlFile({ ...outcome, result, conflicts: [...outcome.conflicts, ...overridden] }, text);
  const content = isInterim && text ? (file.content ?? editYaml(text, result)) : file.content;
  const pod = content || !found ? (result as Pod) : found;
  const generated = merged.next === documents.next ? toJson(next) : merged.next;
  return { ...file, content, generated, current: found, result: pod };
}
