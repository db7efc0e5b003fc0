// Signs a control plane's certificates again. Each keeps its key, so that a renewal is one atomic write.
import type { ControlPlaneSettings } from '../../model/config.ts';
import { milliseconds, timestamp } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { toYaml } from '../../model/yaml.ts';
import type { FilesWork } from '../../node/context.ts';
import { canSign, loadAuthority } from '../../pki/authority.ts';
import { matchesKey, type Identity } from '../../pki/certificate.ts';
import type { Credential } from '../../pki/credentials.ts';
import { CERTIFICATE_MODE, SECRET_MODE, type AuthorityName } from '../../pki/inventory.ts';
import { issueCertificate, type Signer } from '../../pki/issue.ts';
import { readPrivateKey } from '../../pki/keys.ts';
import { inspectKubeconfig } from '../../pki/kubeconfig.ts';

type Work = FilesWork<ControlPlaneSettings>;

/** The kubelet's is left out: it lives in the kubelet's own store. */
export function isRenewable({ kind, name }: Credential): boolean {
  return kind !== 'authority' && name !== 'kubelet.conf';
}

export async function signerOf({ host, settings, report }: Work, name: AuthorityName): Promise<Signer> {
  const authority = await loadAuthority(host, settings.cluster.certificatesDir, name);
  const { certPath, keyPath, certificate } = authority;
  if (!canSign(authority)) {
    throw failed(
      'external-ca-incomplete',
      `Nothing can be signed here: without ${keyPath} the CA is an external one.`,
      {
        remedies: [advice('Have the CA sign it. `nodeboot certs generate-csr` makes the keys and the requests.')],
      },
    );
  }
  if (certificate.notAfter < host.clock.now() + milliseconds(settings.cluster.certificateValidityPeriod)) {
    const cause = `The CA in ${certPath} expires on ${timestamp(certificate.notAfter)}, before what it has just signed.`;
    report(warningFinding('certificate-expiring', cause));
  }
  return authority;
}

/** `identity` is by default that of the certificate that is there. */
export async function renewCredential(work: Work, credential: Credential, identity?: Identity): Promise<void> {
  const { files, clock } = work.host;
  const { kind, path, certificate } = credential;
  const kubeconfig = kind === 'kubeconfig' ? await inspectKubeconfig(files, path) : undefined;
  const key = readPrivateKey(kubeconfig ? kubeconfig.keyPem : await files.read(path.replace(/\.crt$/, '.key')));
  if (!certificate || !key || !matchesKey(certificate, key)) {
    throw failed('credential-misfit', `${path} cannot be renewed: it has no certificate with a key that matches.`, {
      remedies: [advice('Remove it, and `nodeboot reconfigure` makes a new one.')],
    });
  }
  const lifetime = { now: clock.now(), validForMs: milliseconds(work.settings.cluster.certificateValidityPeriod) };
  const pem = issueCertificate(identity ?? certificate, key, await signerOf(work, credential.authority), lifetime);
  if (!kubeconfig) return files.write(path, pem, (await files.stat(path))?.mode ?? CERTIFICATE_MODE);

  if (kubeconfig.certPath) await files.write(kubeconfig.certPath, pem, CERTIFICATE_MODE);
  else kubeconfig.user['client-certificate-data'] = Buffer.from(pem).toString('base64');
  // Written in either case, since its time is what tells that its reader has to restart.
  await files.write(path, toYaml(kubeconfig.document), (await files.stat(path))?.mode ?? SECRET_MODE);
}
