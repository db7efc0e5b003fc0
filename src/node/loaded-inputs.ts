// Decides which components must restart. The journal has a hash of each file that a component reads only at start-up,
// taken before a run's first write and again after the restart. This survives crashes and clock changes.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { CriClient } from '../cri/client.ts';
import { CONTAINER_NAME_LABEL, POD_NAMESPACE_LABEL, type Container } from '../cri/types.ts';
import type { Host } from '../host/host.ts';
import type { NodeSettings } from '../model/config.ts';
import { keyFilePath } from '../model/maintenance.ts';
import * as paths from '../model/paths.ts';
import { inspectKubeconfig } from '../pki/kubeconfig.ts';
import { kubeletPkiDir } from '../pki/kubelet-credentials.ts';
import type { NodeJournal } from '../state/journal.ts';
import { KUBELET_ENVIRONMENT } from '../state/proxy-on-disk.ts';
import type { NodeContext } from './context.ts';

export type Component = paths.StaticPodName | 'kubelet';
export const COMPONENTS: Component[] = ['kubelet', ...paths.STATIC_PODS];
export const KUBELET_FILES = [...paths.KUBELET_SETTINGS, paths.kubeconfigPath('kubelet'), KUBELET_ENVIRONMENT];
/** Serving certificates are not listed, since those reload by themselves. */
const KUBECONFIGS: Partial<Record<Component, string>> = {
  'kube-controller-manager': paths.kubeconfigPath('controller-manager'),
  'kube-scheduler': paths.kubeconfigPath('scheduler'),
};
const ABSENT = 'absent';
const UNKNOWN = 'unknown';
/** Enough to release a lease or close a database. The cluster is not in use yet, so nothing needs draining. */
const GRACE_SECONDS = 2;

function inputsOf(component: Component, { node, cluster, nodeboot }: NodeSettings): string[] {
  if (component === 'kubelet') return [...KUBELET_FILES, join(kubeletPkiDir(node), 'kubelet.crt')];
  if (component === 'kube-apiserver' && nodeboot?.encryptSecrets)
    return [paths.manifestPath(component), keyFilePath(cluster)];
  return [paths.manifestPath(component), ...[KUBECONFIGS[component] ?? []].flat()];
}

async function hashOf({ files }: Host, path: string): Promise<string> {
  const content = await files.readBytes(path);
  if (!content) return ABSENT;
  // A kubeconfig may refer to its certificate by path.
  const certificate = path.endsWith('.conf') ? (await inspectKubeconfig(files, path))?.certPem : undefined;
  return createHash('sha256')
    .update(content)
    .update(certificate ?? '')
    .digest('hex');
}

export async function hashInputs(
  host: Host,
  settings: NodeSettings,
  components = COMPONENTS,
): Promise<Record<string, string>> {
  const inputs = components.flatMap((component) => inputsOf(component, settings));
  return Object.fromEntries(await Promise.all(inputs.map(async (path) => [path, await hashOf(host, path)] as const)));
}

export function unknownInputs(settings: NodeSettings): Record<string, string> {
  return Object.fromEntries(COMPONENTS.flatMap((one) => inputsOf(one, settings)).map((path) => [path, UNKNOWN]));
}

/** The files that may differ from what the running component loaded. */
export async function changedInputs({ host, journal, settings }: NodeContext, component: Component): Promise<string[]> {
  const { loaded = {} } = journal.data;
  const hashes = Object.entries(await hashInputs(host, settings, [component]));
  return hashes.flatMap(([path, hash]) => (path in loaded && loaded[path] !== hash ? path : []));
}

/** Until it has restarted successfully, a component may have loaded either version of these files. */
export async function markUnknown(journal: NodeJournal, inputs: string[]): Promise<void> {
  const unknown = Object.fromEntries(inputs.map((path) => [path, UNKNOWN]));
  if (inputs.length > 0) await journal.record((data) => (data.loaded = { ...data.loaded, ...unknown }));
}

export function isUnknown({ data }: NodeJournal, path: string): boolean {
  return data.loaded?.[path] === UNKNOWN;
}

/** Updates the hashes around `restart`, which returns once the component is healthy and writes the `writing` files. */
export async function restarting(
  context: NodeContext,
  component: Component,
  restart: () => Promise<unknown>,
  writing: string[] = [],
): Promise<void> {
  const { host, journal, settings } = context;
  await markUnknown(journal, [...writing, ...(await changedInputs(context, component))]);
  await restart();
  const hashes = await hashInputs(host, settings, [component]);
  await journal.record((data) => (data.loaded = { ...data.loaded, ...hashes }));
}

export async function runningContainers(cri: CriClient, name: paths.StaticPodName): Promise<Container[]> {
  const labels = { [POD_NAMESPACE_LABEL]: 'kube-system', [CONTAINER_NAME_LABEL]: name };
  return (await cri.listContainers({ labels })).filter(({ state }) => state === 'running');
}

export async function stopContainers(cri: CriClient, name: paths.StaticPodName, graceSeconds = 0): Promise<void> {
  for (const { id } of await runningContainers(cri, name)) await cri.stopContainer(id, graceSeconds);
}

/** Hashes the files that the static pods of an earlier `init` or `join` attempt may have loaded. */
export async function hashStartedPods(host: Host, settings: NodeSettings): Promise<Record<string, string>> {
  const hashes = Object.entries(await hashInputs(host, settings, [...paths.STATIC_PODS]));
  return Object.fromEntries(hashes.filter(([, hash]) => hash !== ABSENT));
}

/**
 * Stops containers that an earlier attempt started from files which have since changed. They would otherwise answer
 * health checks in place of the new ones, hold their ports, or keep using an old address.
 */
export async function stopStaleContainers(context: NodeContext, names: paths.StaticPodName[]): Promise<boolean> {
  const { cri } = context;
  const stopStale = async (name: paths.StaticPodName): Promise<boolean> => {
    if ((await changedInputs(context, name)).length === 0) return false;
    const stale = await runningContainers(cri, name);
    await restarting(context, name, () => Promise.all(stale.map(({ id }) => cri.stopContainer(id, GRACE_SECONDS))));
    return stale.length > 0;
  };
  return (await Promise.all(names.map(stopStale))).includes(true);
}
