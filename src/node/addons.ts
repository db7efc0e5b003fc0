import { coreDnsObjects } from '../../templates/coredns.ts';
import { kubeProxyObjects } from '../../templates/kube-proxy.ts';
import type { Manifest } from '../../templates/manifest.ts';
import type { Host } from '../host/host.ts';
import type { KubeClient } from '../kube/client.ts';
import { referenceTo } from '../kube/resources.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { dig, digString, isObject, toJson, type JsonObject } from '../model/json.ts';
import { applyPatches } from '../patches/apply.ts';
import type { ControlPlaneContext } from './context.ts';

export const ADDONS = ['coredns', 'kube-proxy'] as const;
export type Addon = (typeof ADDONS)[number];

export function isAddon(name: string): name is Addon {
  return ADDONS.some((addon) => addon === name);
}

export function isDisabled({ cluster }: Pick<ControlPlaneSettings, 'cluster'>, addon: Addon): boolean {
  return (addon === 'coredns' ? cluster.dns : cluster.proxy).disabled === true;
}

/** An addon's objects with the user's patches applied. The workload is last. */
export function addonObjects(host: Host, settings: ControlPlaneSettings, addon: Addon): Promise<Manifest[]> {
  const objects = addon === 'coredns' ? coreDnsObjects(settings) : kubeProxyObjects(settings);
  const target = addon === 'coredns' ? 'corednsdeployment' : 'kubeproxydaemonset';
  const patch = async (object: Manifest, index: number): Promise<Manifest> =>
    index === objects.length - 1 ? applyPatches(host, settings.patchesDirectory, target, object) : object;
  return Promise.all(objects.map(patch));
}

/** The key under which the journal records it. */
export function workloadName(workload: object): string {
  return `${digString(workload, 'kind')}/${digString(workload, 'metadata', 'name')}`;
}

/** The part of a workload that settings, patches and operators control. */
export function editablePart(workload: object): JsonObject {
  const [labels, annotations] = ['labels', 'annotations'].map((key) => dig(workload, 'metadata', key));
  return toJson({ metadata: { labels, annotations }, spec: dig(workload, 'spec') });
}

/** The workload is applied last, since a pod backs off if its ServiceAccount or ConfigMap is missing. */
export async function applyAddon(api: KubeClient, objects: Manifest[]): Promise<boolean> {
  const changed = await api.ensureAll(objects.slice(0, -1));
  const workload = objects.at(-1);
  if (!workload) return changed;
  // Keep the replica count, which the operator or an autoscaler may have changed.
  const replicas = dig(await api.get(referenceTo(workload)), 'spec', 'replicas');
  const spec = dig(workload, 'spec');
  const wanted =
    typeof replicas === 'number' && isObject(spec) ? { ...workload, spec: { ...spec, replicas } } : workload;
  return (await api.ensure(wanted)) || changed;
}

/** Installs an addon that was disabled until now. Existing objects with the same names are left unchanged. */
export async function installAddon(
  { host, settings, api: connect }: ControlPlaneContext,
  addon: Addon,
): Promise<boolean> {
  const api = await connect();
  const objects = await addonObjects(host, settings, addon);
  const created = await Promise.all(objects.slice(0, -1).map((object) => api.ensureExists(object)));
  for (const workload of objects.slice(-1)) created.push(await api.ensureExists(workload));
  return created.includes(true);
}
