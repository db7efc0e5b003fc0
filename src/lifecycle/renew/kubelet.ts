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

/** A control-plane node signs the certificate itself. A worker submits a CSR, which needs a valid old certificate. */
export async function renewKubeletClient(context: NodeContext, present: Certificate | undefined): Promise<void> {
  const { host, settings } = context;
  const { node } = settings;
  const directory = store.kubeletPkiDir(node);
  const signer = isControlPlane(settings) ? await signerOf({ ...context, settings }, 'ca') : undefined;
  if (signer && isControlPlane(settings)) {
    const entry = { name: 'kubelet', identity: () => kubeletIdentity(node.name) };
    const { certPem, keyPem } = await issuePair({ ...context, settings }, entry, signer);
    await store.storeKubeletCertificate(host.files, certPem, keyPem, directory);
  } else if (present && validityAt(present, host.clock.now()) === 'valid') {
    await requestCertificate(context, await context.api());
  } else {
    const state = present ? `expired on ${timestamp(present.notAfter)}` : 'is missing';
    const fix = 'Run this on a control-plane node, then run the command that it prints on this host:';
    throw failed(
      'certificate-expired',
      `The kubelet's certificate ${state}, so this worker cannot request a new one.`,
      {
        remedies: [command(fix, 'nodeboot', 'token', 'create', '--print-join-command')],
      },
    );
  }

  const pem = store.kubeletClientPem(directory);
  await editKubeconfig(host.files, kubeconfigPath('kubelet'), ({ user, certPath, caPem }, cluster) => {
    if (signer) trustSigner(cluster, caPem, signer, present);
    if (certPath === pem) return;
    for (const field of ['client-certificate', 'client-key'])
      Object.assign(user, { [field]: pem, [`${field}-data`]: undefined });
  });
}

/** The path of the kubelet's self-signed serving certificate. Undefined if it is configured to use another. */
export function selfSignedPath({ node }: NodeSettings, config: JsonObject): string | undefined {
  const flag = (name: string): string | undefined => argumentValue(node.kubeletExtraArgs, name);
  const isGiven = flag('tls-cert-file') ?? config['tlsCertFile'];
  const isRequested = flag('rotate-server-certificates') === 'true' || config['serverTLSBootstrap'] === true;
  return isGiven || isRequested ? undefined : join(store.kubeletPkiDir(node), 'kubelet.crt');
}
