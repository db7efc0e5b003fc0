import { adminBinding } from '../../templates/stored-config.ts';
import { CriClient } from '../cri/client.ts';
import type { NodeWatch } from '../diagnosis/watch.ts';
import type { Context } from '../host/context.ts';
import { KubeClient } from '../kube/client.ts';
import { connect, type ConnectOptions } from '../kube/connect.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { once } from '../model/once.ts';
import { kubeconfigPath } from '../model/paths.ts';
import { requireInput } from './require-input.ts';

export interface ApiOptions extends ConnectOptions {
  /** Use this kubeconfig of the control plane, whatever `--kubeconfig` says. */
  as?: 'admin' | 'super-admin';
}

export interface Clients {
  cri: CriClient;
  /** A control plane uses its own API server with admin.conf. A worker uses kubelet.conf. */
  api(this: void, options?: ApiOptions): Promise<KubeClient>;
}

export interface ClientSettings {
  /** From `--kubeconfig`, and used unmodified. */
  kubeconfig?: string;
  /** Whether this run may be creating the cluster, in which case admin.conf has no RBAC binding yet. */
  createsCluster?: boolean;
  watch?: () => Promise<NodeWatch>;
}

export function createClients(
  context: Context,
  settings: NodeSettings,
  { kubeconfig, createsCluster, watch }: ClientSettings = {},
): Clients {
  const { host } = context;
  const bindAdmins = once((client: KubeClient) => client.ensureExists(adminBinding()));

  async function api({ as, ...given }: ApiOptions = {}): Promise<KubeClient> {
    const options = { timeoutMs: milliseconds(settings.timeouts.kubernetesAPICall), ...given };
    if (!isControlPlane(settings)) return connect(context, kubeconfig ?? kubeconfigPath('kubelet'), options);
    if (watch && !as) options.watch = (await watch()).over(['kube-apiserver']);
    if (kubeconfig && !as) return connect(context, kubeconfig, options);

    const isFirstAdmin = createsCluster && !as && (await host.files.exists(kubeconfigPath('super-admin')));
    const name = isFirstAdmin ? 'super-admin' : (as ?? 'admin');
    await requireInput(host, kubeconfigPath(name), `init phase kubeconfig ${name}`);
    const client = await connect(context, kubeconfigPath(name), { local: settings.localAPIEndpoint, ...options });
    if (isFirstAdmin) await bindAdmins(client);
    return client;
  }

  return { cri: new CriClient(host, settings.node.criSocket), api };
}
