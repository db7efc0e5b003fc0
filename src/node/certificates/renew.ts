// Renews a control plane's certificates. Each keeps its key, so that a renewal is one atomic write.
import { milliseconds, timestamp } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import type { JsonObject } from '../../model/json.ts';
import { changedIf, skipped, type Outcome } from '../../model/outcome.ts';
import { advice } from '../../model/remedy.ts';
import { canSign, loadAuthority } from '../../pki/authority.ts';
import { isIssuedBy, matchesKey, publicKeyPin, readCertificates, type Certificate } from '../../pki/certificate.ts';
import { lifetimeFromNow } from '../../pki/clock.ts';
import { readCredentials, type Credential } from '../../pki/credentials.ts';
import {
  ADMINS_GROUP,
  CERTIFICATE_MODE,
  KUBELET_CLIENT_USER,
  LEAVES,
  type AuthorityName,
} from '../../pki/inventory.ts';
import { issueCertificate, type Signer } from '../../pki/issue.ts';
import { readPrivateKey } from '../../pki/keys.ts';
import { inspectKubeconfig } from '../../pki/kubeconfig.ts';
import type { FilesContext } from '../context.ts';
import { editKubeconfig } from './edit-kubeconfig.ts';
import { convergeLeaf } from './leaf.ts';
import { HAVE_CA_SIGN } from './reissue.ts';

export interface Renewal {
  /** As `certs renew` takes it: `apiserver`, `admin.conf`. */
  name: string;
  /** SANs to add and remove. All others are kept, since they may have been added by hand. */
  add?: string[];
  remove?: string[];
}

export async function signerOf({ host, settings, report }: FilesContext, name: AuthorityName): Promise<Signer> {
  const authority = await loadAuthority(host, settings.cluster.certificatesDir, name);
  const { certPath, keyPath, certificate } = authority;
  if (!canSign(authority)) {
    const cause = `Nothing can be signed here: ${keyPath} is missing, so the CA is treated as external.`;
    throw failed('external-ca-incomplete', cause, { remedies: [HAVE_CA_SIGN] });
  }
  if (certificate.notAfter < host.clock.now() + milliseconds(settings.cluster.certificateValidityPeriod)) {
    const cause = `The CA in ${certPath} expires on ${timestamp(certificate.notAfter)}, before the certificate that it has just signed.`;
    report(warningFinding('certificate-expiring', cause));
  }
  return authority;
}

async function reissue(context: FilesContext, credential: Credential, altNames: string[]): Promise<void> {
  const { host, settings } = context;
  const { files } = host;
  const { kind, path, certificate } = credential;
  const kubeconfig = kind === 'kubeconfig' ? await inspectKubeconfig(files, path) : undefined;
  const key = readPrivateKey(kubeconfig ? kubeconfig.keyPem : await files.read(path.replace(/\.crt$/, '.key')));
  if (!certificate || !key || !matchesKey(certificate, key)) {
    throw failed('credential-misfit', `${path} cannot be renewed: it has no certificate with a matching key.`, {
      remedies: [advice('Remove it, and run `nodeboot reconfigure` to generate a new one.')],
    });
  }
  const lifetime = lifetimeFromNow(host, settings, milliseconds(settings.cluster.certificateValidityPeriod));
  const signer = await signerOf(context, credential.authority);
  const isBound = context.bindsKubeletClient && certificate.commonName === KUBELET_CLIENT_USER;
  const organizations = certificate.organizations.filter((group) => !isBound || group !== ADMINS_GROUP);
  const pem = issueCertificate({ ...certificate, organizations, altNames }, key, signer, lifetime);
  const file = kubeconfig ? kubeconfig.certPath : path;
  if (file) await files.write(file, pem, (await files.stat(file))?.mode ?? CERTIFICATE_MODE);
  if (!kubeconfig) return;
  await editKubeconfig(files, path, ({ user, caPem }, cluster) => {
    if (!file) user['client-certificate-data'] = Buffer.from(pem).toString('base64');
    trustSigner(cluster, caPem, signer, certificate);
  });
}

export async function renew(context: FilesContext, { name, add = [], remove = [] }: Renewal): Promise<Outcome> {
  const credential = (await readCredentials(context.host.files, context.settings.cluster)).find(
    (one) => one.name === name,
  );
  if (!credential) return skipped('etcd is external');
  const leaf = LEAVES.find((entry) => entry.name === name);
  if (leaf && !credential.certificate) return convergeLeaf({ ...context, overwrite: true }, leaf);

  const present = credential.certificate?.altNames ?? [];
  const added = add.filter((one) => !present.includes(one));
  await reissue(context, credential, [...present.filter((one) => !remove.includes(one)), ...added]);
  return changedIf(true, [...added.map((one) => `+${one}`), ...remove.map((one) => `-${one}`)].join(' ') || undefined);
}

/** In a kubeconfig's embedded CA bundle, replaces the CA that signed `old` with the signer. Other CAs are kept. */
export function trustSigner(cluster: JsonObject, caPem: string | undefined, signer: Signer, old?: Certificate): void {
  const trusted = readCertificates(caPem);
  const { certificate } = signer;
  if (!cluster['certificate-authority-data'] || trusted.some(({ pem }) => pem === certificate.pem)) return;
  // An intermediate CA is trusted through its root.
  if (trusted.some((one) => publicKeyPin(one) !== publicKeyPin(certificate) && isIssuedBy(certificate, one))) return;
  const others = trusted.filter((one) => !old || !isIssuedBy(old, one));
  const bundle = [certificate, ...others].map(({ pem }) => pem).join('');
  cluster['certificate-authority-data'] = Buffer.from(bundle).toString('base64');
}
