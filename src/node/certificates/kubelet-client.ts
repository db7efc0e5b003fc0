// The API server's certificate for kubelets needs no administrator's rights once its user has a binding of its own.
// Without that binding, `kubectl logs` and `exec` work only through the administrators' group.
import { kubeletClientBinding } from '../../../templates/stored-config.ts';
import { attemptRead } from '../../model/read.ts';
import { kubeadmBindsKubeletClient } from '../../model/releases.ts';
import type { Identity } from '../../pki/certificate.ts';
import { ADMINS_GROUP, KUBELET_CLIENT_LEAF, type LeafEntry } from '../../pki/inventory.ts';
import type { FilesContext, NodeContext } from '../context.ts';

export function asAdministrator(identity: Identity): Identity {
  return { ...identity, organizations: [ADMINS_GROUP] };
}

/** The identity for a new certificate. */
export function identityFor(
  { settings, bindsKubeletClient }: Pick<FilesContext, 'settings' | 'bindsKubeletClient'>,
  entry: Pick<LeafEntry, 'name' | 'identity'>,
): Identity {
  const isBound = bindsKubeletClient || kubeadmBindsKubeletClient(settings.cluster.kubernetesVersion);
  const identity = entry.identity(settings);
  return entry.name === KUBELET_CLIENT_LEAF && !isBound ? asAdministrator(identity) : identity;
}

/** Makes the binding before the certificate is renewed. Renewal must also work while the API server is down. */
export async function bindBeforeRenewal<Context extends NodeContext>(context: Context): Promise<Context> {
  if (!context.renewals.some(({ name }) => name === KUBELET_CLIENT_LEAF)) return context;
  const bound = await attemptRead(async () => (await context.api({ timeoutMs: 0 })).ensure(kubeletClientBinding()));
  return { ...context, bindsKubeletClient: bound.status === 'found' };
}
