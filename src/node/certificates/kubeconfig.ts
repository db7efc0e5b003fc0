import { resolve } from 'node:path';
import { removeIfEmpty } from '../../init-systems/shared/definitions.ts';
import { clusterApiUrl } from '../../model/addresses.ts';
import { changedIf, unchanged, type Outcome } from '../../model/outcome.ts';
import { kubeconfigPath, KUBERNETES_DIR } from '../../model/paths.ts';
import { canSign, loadAuthority } from '../../pki/authority.ts';
import type { KubeconfigEntry } from '../../pki/inventory.ts';
import type { Signer } from '../../pki/issue.ts';
import { embedded, inspectKubeconfig, writeKubeconfig } from '../../pki/kubeconfig.ts';
import {
  hasValidKubeletCertificate,
  kubeletPkiDir,
  storeKubeletCertificate,
  writeKubeletKubeconfig,
} from '../../pki/kubelet-credentials.ts';
import { kubeconfigMismatch } from '../../pki/mismatch.ts';
import type { FilesContext } from '../context.ts';
import { expectationFor, issuePair, signerIfNeeded } from './reissue.ts';

async function seedKubeletStore(context: FilesContext, entry: KubeconfigEntry, signer: Signer): Promise<void> {
  const { node } = context.settings;
  if (await hasValidKubeletCertificate(context.host, node, signer.certificate.pem)) return;
  const { certPem, keyPem } = await issuePair(context, entry, signer);
  await storeKubeletCertificate(context.host.files, certPem, keyPem, kubeletPkiDir(node));
}

export async function convergeKubeconfig(context: FilesContext, entry: KubeconfigEntry): Promise<Outcome> {
  const { host, settings, kubeconfigDir } = context;
  const { certificatesDir, clusterName } = settings.cluster;
  const path = kubeconfigPath(entry.name, kubeconfigDir);
  const authority = await loadAuthority(host, certificatesDir, 'ca');
  const [identity, server] = [entry.identity(settings), entry.server(settings)];
  const isKubelet = entry.name === 'kubelet';

  // A runtime makes an empty directory where a pod mounts a file that is not there yet.
  await removeIfEmpty(host, path);
  const stored = await inspectKubeconfig(host.files, path);
  // `kubeadm certs generate-csr` points the kubelet at the cluster's endpoint, which also works.
  const usesEndpoint = isKubelet && !canSign(authority) && stored?.server === clusterApiUrl(settings);
  const expected = {
    ...expectationFor(context, authority, identity),
    server: usesEndpoint ? clusterApiUrl(settings) : server,
    clusterName: canSign(authority) ? clusterName : undefined,
    // The kubelet picks its own keys as it rotates, and its own cluster name when it writes this file.
    ...(isKubelet && { algorithm: undefined, clusterName: undefined }),
  };
  const isComplete = stored !== undefined && (stored.certPath === undefined || stored.certPem !== undefined);
  const mismatch = isComplete ? kubeconfigMismatch(stored, expected) : undefined;
  const signer = signerIfNeeded(
    context,
    authority,
    (!isComplete && stored?.certPath) || path,
    isComplete ? mismatch : 'missing',
  );
  if (!signer) return unchanged();

  const cluster = { server, clusterName, caPem: authority.certificate.pem };
  // A kubelet.conf in another directory is meant for another host, so it must embed its certificate.
  if (isKubelet && resolve(kubeconfigDir) === KUBERNETES_DIR) {
    await seedKubeletStore(context, entry, signer);
    await writeKubeletKubeconfig(host.files, { ...cluster, node: settings.node });
  } else {
    // As in kubeadm, it is valid from its CA's notBefore, so that clock skew between control planes does no harm.
    const { certPem, keyPem } = await issuePair(context, entry, signer, stored?.keyPem, signer.certificate.notBefore);
    const user = embedded(certPem, keyPem);
    await writeKubeconfig(host.files, path, { ...cluster, userName: identity.commonName, user });
  }
  return changedIf(true, mismatch && `the old one ${mismatch.reason}`);
}
