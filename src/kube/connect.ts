import type { Context } from '../host/context.ts';
import { joinHostPort } from '../model/addresses.ts';
import type { ApiEndpoint } from '../model/config.ts';
import { readKubeconfig } from './access.ts';
import { KubeClient, type ClientOptions } from './client.ts';

export interface ConnectOptions extends ClientOptions {
  /** In place of the kubeconfig's server. */
  server?: string;
  /** This node's own API server, reached directly, so that no load balancer or proxy is in the way. */
  local?: ApiEndpoint;
}

/** A client for the kubeconfig at this path. Kubeconfigs change during a run, so each call reads the file again. */
export async function connect(
  context: Context,
  kubeconfig: string,
  { server, local, ...options }: ConnectOptions = {},
): Promise<KubeClient> {
  const access = await readKubeconfig(context.host.files, kubeconfig);
  const url = server ?? (local ? `https://${joinHostPort(local.advertiseAddress, local.bindPort)}` : access.server);
  return new KubeClient(context, { ...access, server: url }, { direct: !server && local !== undefined, ...options });
}
