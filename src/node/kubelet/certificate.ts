import type { CertificateSigningRequest } from 'kubernetes-types/certificates/v1';
import { AUTOMATIC_APPROVAL, isDenied, RESTORE_BINDINGS } from '../../diagnosis/cluster/bootstrap-access.ts';
import { waitFor } from '../../host/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { referenceTo } from '../../kube/resources.ts';
import { milliseconds } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { once } from '../../model/once.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { command } from '../../model/remedy.ts';
import { kubeletIdentity } from '../../pki/inventory.ts';
import { certificateRequest } from '../../pki/issue.ts';
import { privateKeyPem } from '../../pki/keys.ts';
import * as credentials from '../../pki/kubelet-credentials.ts';
import type { NodeContext } from '../context.ts';

/** What the kubelet itself would choose. */
const ALGORITHM = 'ECDSA-P256';

function signingRequest(pem: string): CertificateSigningRequest {
  return {
    apiVersion: 'certificates.k8s.io/v1',
    kind: 'CertificateSigningRequest',
    metadata: { generateName: 'csr-' },
    spec: {
      request: Buffer.from(pem).toString('base64'),
      signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
      usages: ['digital signature', 'client auth'],
    },
  };
}

export async function requestCertificate(context: NodeContext, api: KubeClient): Promise<void> {
  const { host, settings } = context;
  const { node, timeouts } = settings;
  const key = await context.keys.take(ALGORITHM);
  const reference = referenceTo(await api.create(signingRequest(certificateRequest(kubeletIdentity(node.name), key))));
  const slowAfter = host.clock.elapsed() + 1000;
  const needsApproval = once(() => isDenied(api, AUTOMATIC_APPROVAL));
  await waitFor(context, {
    what: "the kubelet's certificate",
    timeoutMs: milliseconds(timeouts.tlsBootstrap),
    intervalMs: 20,
    async until() {
      const { certificate, conditions = [] } = (await api.get<CertificateSigningRequest>(reference))?.status ?? {};
      if (certificate) {
        const pem = Buffer.from(certificate, 'base64').toString();
        await credentials.storeKubeletCertificate(host.files, pem, privateKeyPem(key), credentials.kubeletPkiDir(node));
        return true;
      }
      const request = `The request for the kubelet's certificate, ${reference.name},`;
      const refusal = conditions.find(({ type }) => type === 'Denied' || type === 'Failed');
      if (refusal)
        throw failed('kubelet-certificate-denied', `${request} was refused: ${refusal.message ?? refusal.reason}`);
      const isApproved = conditions.some(({ type }) => type === 'Approved');
      // The controller manager usually takes some milliseconds.
      const isManual = !isApproved && host.clock.elapsed() > slowAfter && (await needsApproval());
      const cause = isApproved
        ? `${request} is approved but not signed: the controller manager is down, or has no CA key to sign with.`
        : isManual
          ? `${request} is not approved automatically: the ClusterRoleBinding kubeadm:node-autoapprove-bootstrap is missing, or does not cover this token.`
          : `${request} is not approved yet: the controller manager is restarting or down, or its csrapproving controller is off.`;
      const argv = ['kubectl', 'certificate', 'approve', reference.name];
      const approve = command('To approve it yourself while this command waits, on a control plane:', ...argv);
      const remedies = isApproved ? [] : [approve, ...(isManual ? [RESTORE_BINDINGS] : [])];
      return { reason: warningFinding('kubelet-certificate-pending', cause, { remedies }) };
    },
  });
}

/**
 * Performs TLS bootstrap before the kubelet starts, so that its first attempt to register succeeds and the token is
 * never written to disk. `api` is called only if a certificate is needed.
 */
export async function convergeKubeletCredentials(
  context: NodeContext,
  cluster: { server: string; caPem: string; api(): Promise<KubeClient> },
): Promise<boolean> {
  const { host, settings, overwrite } = context;
  const { node } = settings;
  const isValid = await credentials.hasValidKubeletCertificate(host, node, cluster.caPem);
  if (!isValid) await requestCertificate(context, await cluster.api());
  if (isValid && !overwrite && (await host.files.exists(kubeconfigPath('kubelet')))) return false;
  const content = { node, server: cluster.server, caPem: cluster.caPem, clusterName: settings.cluster.clusterName };
  const written = await credentials.writeKubeletKubeconfig(host.files, content);
  return written || !isValid;
}
