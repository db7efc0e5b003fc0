import type { Context } from '../host/context.ts';
import { ApiError } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { connect } from '../kube/connect.ts';
import { Failure } from '../model/failure.ts';
import { kubeconfigPath } from '../model/paths.ts';
import { ownClient } from '../state/current-settings.ts';
import type { OpenNode } from './open-node.ts';

/** While this node's API server is down, the others are reached through the endpoint. Nothing is retried. */
export function anyApiServer(
  context: Context,
  { installed, kubeconfig }: Pick<OpenNode, 'installed' | 'kubeconfig'>,
): Pick<KubeClient, 'get' | 'list' | 'create' | 'replace' | 'delete'> {
  const viaEither = async <T>(call: (api: KubeClient) => Promise<T>): Promise<T> => {
    try {
      return await call(await ownClient(context, installed, kubeconfig));
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof ApiError) throw error;
      const options = { timeoutMs: 0, mustAnswer: true };
      return call(await connect(context, kubeconfig ?? kubeconfigPath('admin'), options));
    }
  };
  return {
    get: (reference) => viaEither((api) => api.get(reference)),
    list: (collection, options) => viaEither((api) => api.list(collection, options)),
    create: (object) => viaEither((api) => api.create(object)),
    replace: (object) => viaEither((api) => api.replace(object)),
    delete: (reference) => viaEither((api) => api.delete(reference)),
  };
}
