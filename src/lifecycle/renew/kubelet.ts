import { join } from 'node:path';
import { argumentValue } from '../../model/arguments.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import type { JsonObject } from '../../model/json.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { command } from '../../model/remedy.ts';
import { editKubeconfig } from '../../node/certificates/edit-kubeconfig.ts';
import { issuePair } from '../../node/certificates/reissue.ts';
import { signerOf, trustSigner } from '../../node/certificates/renew.ts';
import type { NodeContext } from '../../node/context.ts';
import { requestCertificate } from '../../node/kubelet/certificate.ts';
import { validityAt, type Certificate } from '../../pki/certificate.ts';
import { kubeletIdentity } from '../../pki/inventory.ts';
import * as store from '../../pki/kubelet-credentials.ts';

/** A control plane signs it; a worker asks the cluster, for which the old one has to be valid still. */
export async function renewKubeletClient(context: NodeContext, present: Certificate | undefined): Promise<void> {
  const { host, settings } = context;
  const { node } = settings;
  const directory = store.kubeletPkiDir(node);
  const signer = isControlPlane(settings) ? await signerOf({ ...context, settings }, 'ca') : undefined;
  if (signer && isControlPlane(settings)) {
    const { certPem, keyPem } = await issuePair(
      { ...context, settings },
      { name: 'kubelet', identity: () => kubeletIdentity(node.name) },
      signer,
    );
    await store.storeKubeletCertificate(host.files, certPem, keyPem, directory);
  } else if (present && validityAt(present, host.clock.now()) === 'valid') {
    await requestCertificate(context, await context.api());
  } else {
    const state = present ? `expired on ${timestamp(present.notAfter)}` : 'is missing';
    throw failed('certificate-expired', `The kubelet's certificate ${state}, so this worker cannot ask for another.`, {
      remedies: [
        command(
          'Run on this host what a control plane prints for:',
          'nodeboot',
          'token',
          'create',
          '--print-join-command',
        ),
      ],
    });
  }

  const pem = store.kubeletClientPem(directory);
  await editKubeconfig(host.files, kubeconfigPath('kubelet'), ({ user, certPath, caPem }, cluster) => {
    if (signer) trustSigner(cluster, caPem, signer, present);
    if (certPath === pem) return;
    for (const field of ['client-certificate', 'client-key'])
      Object.assign(user, { [field]: pem, [`${field}-data`]: undefined });
  });
}

/** The certificate that a kubelet signs for itself when it finds none. Undefined where it serves another. */
export function selfSignedPath({ node }: NodeSettings, config: JsonObject): string | undefined {
  const flag = (name: string): string | undefined => argumentValue(node.kubeletExtraArgs, name);
  const isGiven = flag('tls-cert-file') ?? config['tlsCertFile'];
  const isRequested = flag('rotate-server-certificates') === 'true' || config['serverTLSBootstrap'] === true;
  return isGiven || isRequested ? undefined : join(store.kubeletPkiDir(node), 'kubelet.crt');
}
