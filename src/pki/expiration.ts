// What `certs check-expiration` prints, in kubeadm's fields and columns.
import { timestamp } from '../model/duration.ts';
import { table } from '../model/table.ts';
import type { Credential } from './credentials.ts';

interface Expiration {
  name: string;
  expirationDate: string | null;
  /** In seconds; negative once it has expired. */
  residualTime: number;
  externallyManaged: boolean;
  caName?: string;
  missing: boolean;
}

export interface ExpirationInfo {
  kind: 'CertificateExpirationInfo';
  apiVersion: 'output.kubeadm.k8s.io/v1alpha3';
  certificates: Expiration[];
  certificateAuthorities: Expiration[];
}

function expirationOf({ kind, name, authority, external, certificate }: Credential, now: number): Expiration {
  if (!certificate) return { name, expirationDate: null, residualTime: 0, externallyManaged: false, missing: true };
  return {
    name,
    expirationDate: timestamp(certificate.notAfter),
    residualTime: Math.trunc((certificate.notAfter - now) / 1000),
    externallyManaged: external,
    caName: kind === 'authority' ? undefined : authority,
    missing: false,
  };
}

export function expirationInfo(credentials: Credential[], now: number): ExpirationInfo {
  const isAuthority = ({ kind }: Credential): boolean => kind === 'authority';
  // The kubelet renews its own, so kubeadm leaves it out, and scripts that alert on this list rely on that.
  const leaves = credentials.filter((credential) => !isAuthority(credential) && credential.name !== 'kubelet.conf');
  return {
    kind: 'CertificateExpirationInfo',
    apiVersion: 'output.kubeadm.k8s.io/v1alpha3',
    certificates: leaves.map((credential) => expirationOf(credential, now)),
    certificateAuthorities: credentials.filter(isAuthority).map((credential) => expirationOf(credential, now)),
  };
}

export function kubeletExpiration(credentials: Credential[], now: number): Expiration | undefined {
  const kubelet = credentials.find(({ name }) => name === 'kubelet.conf');
  return kubelet && expirationOf({ ...kubelet, external: false }, now);
}

const UNITS = Object.entries({ y: 365 * 86400, d: 86400, h: 3600, m: 60 });

function residualText(seconds: number): string {
  if (seconds < 0) return '<invalid>';
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

function rowOf({ name, expirationDate, residualTime, caName, externallyManaged }: Expiration): string[] {
  if (!expirationDate) return [`!MISSING! ${name}`];
  const [, day, month, year, time = ''] = new Date(expirationDate).toUTCString().split(' ');
  const expires = `${month} ${day}, ${year} ${time.slice(0, 5)} UTC`;
  return [name, expires, residualText(residualTime), ...(caName ? [caName] : []), externallyManaged ? 'yes' : 'no'];
}

export function expirationText({ certificates, certificateAuthorities }: ExpirationInfo, kubelet?: Expiration): string {
  const [dates, authority, external] = [['EXPIRES', 'RESIDUAL TIME'], 'CERTIFICATE AUTHORITY', 'EXTERNALLY MANAGED'];
  return [
    ...(certificates.length > 0
      ? [table([['CERTIFICATE', ...dates, authority, external], ...certificates.map(rowOf)])]
      : []),
    table([[authority, ...dates, external], ...certificateAuthorities.map(rowOf)]),
    ...(kubelet ? [table([['RENEWED BY THE KUBELET', ...dates, authority, external], rowOf(kubelet)])] : []),
  ].join('\n\n');
}
