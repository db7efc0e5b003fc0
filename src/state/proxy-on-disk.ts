import { servicePaths } from '../../templates/services/paths.ts';
import type { Files } from '../host/files.ts';
import type { ClusterConfiguration } from '../model/config.ts';
import { proxyVariables } from '../model/proxy.ts';
import type { InstalledNode } from './installed-node.ts';

export const KUBELET_ENVIRONMENT = servicePaths('kubelet').environment;

/** The proxy variables that a node was set up with, for when its settings do not record them. */
export async function proxyOnDisk(
  files: Files,
  node: InstalledNode | undefined,
  { scheduler }: ClusterConfiguration,
): Promise<Record<string, string>> {
  const ofKubelet = [...((await files.read(KUBELET_ENVIRONMENT)) ?? '').matchAll(/^(\w+)="(.*)"$/gm)].map(
    ([, name = '', value = '']) => [name, value.replace(/\\(.)/g, '$1')] as const,
  );
  // The scheduler makes no call that needs a proxy, so nobody has had a reason to edit its variables.
  const ofPods = (node?.manifests['kube-scheduler']?.spec?.containers[0]?.env ?? [])
    .filter(({ name }) => !scheduler.extraEnvs?.some((extra) => extra.name === name))
    .map(({ name, value }) => [name, value] as const);
  return proxyVariables(Object.fromEntries([...ofKubelet, ...ofPods]));
}
