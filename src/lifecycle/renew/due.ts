// Selects the certificates to renew, and checks their state.
import type { Host } from '../../host/host.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice, command } from '../../model/remedy.ts';
import { chainsTo, readCertificate, readCertificates, validityAt } from '../../pki/certificate.ts';
import { readCredentials, type Credential } from '../../pki/credentials.ts';
import { AUTHORITIES, pairPaths, type AuthorityName } from '../../pki/inventory.ts';
import type { Session } from '../../state/session.ts';

export const KUBELET_CLIENT = 'kubelet.conf';
export const KUBELET_SERVING = 'kubelet-serving';

export function isKubeletCredential({ name }: Credential): boolean {
  return name === KUBELET_CLIENT || name === KUBELET_SERVING;
}

export async function credentialsOf(host: Host, settings: NodeSettings, servingPath?: string): Promise<Credential[]> {
  const all = (await readCredentials(host.files, settings.cluster)).filter(({ kind }) => kind !== 'authority');
  // A worker has no CA key, but the cluster signs its certificate.
  const own = isControlPlane(settings)
    ? all
    : all.flatMap((one) => (one.name === KUBELET_CLIENT ? { ...one, external: false } : []));
  if (!servingPath) return own;
  const certificate = readCertificate(await host.files.read(servingPath));
  return [
    ...own,
    { kind: 'leaf', name: KUBELET_SERVING, path: servingPath, authority: 'ca', external: false, certificate },
  ];
}

export function chooseDue(
  { host, report }: Session,
  credentials: Credential[],
  { name, withinMs = Infinity }: { name: string; withinMs?: number },
): Credential[] {
  const named = credentials.filter((one) => name === 'all' || one.name === name);
  const present = named.filter((one) => one.certificate ?? isKubeletCredential(one));
  if (present.length === 0)
    throw refused('missing-input', `Found no ${name === 'all' ? 'certificates' : `${name} certificate`} to renew.`);
  for (const { path } of named.filter((one) => !present.includes(one) && one.name !== 'super-admin.conf')) {
    report(warningFinding('missing-input', `${path} is missing and will not be renewed.`));
  }

  const due = present.filter(({ certificate }) => (certificate?.notAfter ?? 0) - host.clock.now() < withinMs);
  const external = due.filter((one) => one.external).map((one) => one.name);
  const cause = `The CA key is not on this host, so ${external.join(', ')} cannot be renewed here.`;
  const remedies = [advice('Create signing requests with `nodeboot certs generate-csr`, and have the CA sign them.')];
  if (external.length > 0 && external.length === due.length)
    throw refused('external-ca-incomplete', cause, { remedies });
  if (external.length > 0) report(warningFinding('external-ca-incomplete', cause, { remedies }));
  return due.filter((one) => !one.external);
}

export function hasExpired(host: Host, due: Credential[]): boolean {
  return due.some(({ certificate }) => certificate && validityAt(certificate, host.clock.now()) === 'expired');
}

/** The CAs that were replaced since they signed the due certificates. Refuses to renew only some of such a CA's. */
export async function findReplacedAuthorities(
  { files }: Host,
  { cluster }: NodeSettings,
  all: Credential[],
  due: Credential[],
): Promise<AuthorityName[]> {
  const unverified: Credential[] = [];
  for (const credential of all) {
    const { name, authority, certificate, external } = credential;
    const { certPath } = pairPaths(cluster.certificatesDir, AUTHORITIES[authority]);
    const bundle = readCertificates(await files.read(certPath));
    if (name === KUBELET_SERVING || external || !certificate || bundle.length === 0) continue;
    if (!chainsTo([certificate], bundle)) unverified.push(credential);
  }
  const replaced = [...new Set(unverified.filter((one) => due.includes(one)).map(({ authority }) => authority))];
  const left = unverified.filter((one) => !due.includes(one) && replaced.includes(one.authority));
  if (left.length === 0) return replaced;
  const cause = `The CA has been replaced, so ${left.map(({ name }) => name).join(', ')} must be renewed too.`;
  throw refused('credential-misfit', cause, {
    remedies: [command('Renew all certificates:', 'nodeboot', 'certs', 'renew', 'all')],
  });
}
