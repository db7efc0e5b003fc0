import { adminBinding } from '../../templates/stored-config.ts';
import type { Context } from '../host/context.ts';
import type { Watch } from '../host/wait.ts';
import { readKubeconfig, type Access } from '../kube/access.ts';
import { KubeClient } from '../kube/client.ts';
import { localApiUrl } from '../model/addresses.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { kubeconfigPath } from '../model/paths.ts';
import { requireInput } from './require-input.ts';

/** This node's own API server, so that a load balancer that is not there yet holds nothing up. */
export async function localAccess(
  { host }: Context,
  settings: ControlPlaneSettings,
  name: 'admin' | 'super-admin' = 'admin',
): Promise<Access> {
  await requireInput(host, kubeconfigPath(name), `init phase kubeconfig ${name}`);
  return { ...(await readKubeconfig(host.files, kubeconfigPath(name))), server: localApiUrl(settings) };
}

export interface AdminOptions {
  /** The user's own, which is then taken as it is. */
  kubeconfig?: string;
  /** Whether this run may be making the cluster, in which admin.conf has no rights until they are bound to it. */
  founding?: boolean;
  watch?: Watch;
}

export async function adminClient(
  context: Context,
  settings: ControlPlaneSettings,
  { kubeconfig, founding, watch }: AdminOptions = {},
): Promise<KubeClient> {
  const { files } = context.host;
  const options = { timeoutMs: milliseconds(settings.timeouts.kubernetesAPICall), watch };
  if (kubeconfig) return new KubeClient(context, await readKubeconfig(files, kubeconfig), options);
  const isFounder = founding && (await files.exists(kubeconfigPath('super-admin')));
  const access = await localAccess(context, settings, isFounder ? 'super-admin' : 'admin');
  const client = new KubeClient(context, access, { ...options, direct: true });
  if (isFounder) await client.ensureExists(adminBinding());
  return client;
}
