// Reads certificates with node:crypto alone, so that commands which only inspect a node do not load node-forge.
import { createHash, X509Certificate, type KeyObject } from 'node:crypto';
import { canonicalAddress, familyOf } from '../model/addresses.ts';
import { remember } from '../model/remember.ts';

type Usage = 'server' | 'client';

const USAGE_OIDS: Record<Usage, string> = { server: '1.3.6.1.5.5.7.3.1', client: '1.3.6.1.5.5.7.3.2' };
const ANY_USAGE_OID = '2.5.29.37.0';

/** A certificate's subject, alternative names and extended key usages. */
export interface Identity {
  commonName: string;
  organizations: string[];
  /** DNS names in lower case, and addresses in canonical form. */
  altNames: string[];
  usages: Usage[];
}

export interface Certificate extends Identity {
  pem: string;
  x509: X509Certificate;
  isCa: boolean;
  /** Milliseconds since the epoch. */
  notBefore: number;
  notAfter: number;
}

/** The blocks of a PEM file whose label ends in `label`. Text around them is ignored. */
export function pemBlocks(text: string | undefined, label: string): string[] {
  const block = new RegExp(`-----BEGIN ([A-Z ]*${label})-----[^-]*-----END \\1-----`, 'g');
  return text?.match(block)?.map((pem) => `${pem}\n`) ?? [];
}

export function canonicalName(name: string): string {
  return familyOf(name) ? canonicalAddress(name) : name.toLowerCase();
}

function describe(x509: X509Certificate): Certificate {
  // Unlike `x509.subject`, these values are not escaped. An attribute that repeats is a list.
  const subject = x509.toLegacyObject().subject as { CN?: string | string[]; O?: string | string[] } | undefined;
  const names = x509.subjectAltName?.split(', ').flatMap((name) => /^(?:DNS|IP Address):(.+)/.exec(name)?.[1] ?? []);
  // Node's `keyUsage` holds the extended usages. A certificate without any allows every usage.
  const oids = (x509.keyUsage as string[] | undefined) ?? [ANY_USAGE_OID];
  const allows = (usage: Usage): boolean => oids.includes(USAGE_OIDS[usage]) || oids.includes(ANY_USAGE_OID);
  return {
    pem: x509.toString(),
    x509,
    commonName: [subject?.CN ?? []].flat().at(-1) ?? '',
    organizations: [subject?.O ?? []].flat(),
    altNames: names?.map(canonicalName) ?? [],
    usages: (['server', 'client'] as const).filter(allows),
    isCa: x509.ca,
    notBefore: Date.parse(x509.validFrom),
    notAfter: Date.parse(x509.validTo),
  };
}

const readBlock = remember((block) => describe(new X509Certificate(block)));

/** All the certificates of a PEM file, in its order. Empty if the text is absent or any of them is invalid. */
export function readCertificates(pem: string | undefined): Certificate[] {
  try {
    return pemBlocks(pem, 'CERTIFICATE').map((block) => ({ ...readBlock(block) }));
  } catch {
    return [];
  }
}

/** The first certificate of a PEM file. Any others are its chain. */
export function readCertificate(pem: string | undefined): Certificate | undefined {
  return readCertificates(pem)[0];
}

export function validityAt(certificate: Certificate, now: number): 'valid' | 'expired' | 'not-yet-valid' {
  if (now > certificate.notAfter) return 'expired';
  return now < certificate.notBefore ? 'not-yet-valid' : 'valid';
}

/** Checks the name and the signature, but not the dates. */
export function isIssuedBy(certificate: Certificate, issuer: Certificate): boolean {
  return certificate.x509.issuer === issuer.x509.subject && certificate.x509.verify(issuer.x509.publicKey);
}

/** Whether the first certificate of a chain leads, through any of the others, to a trusted one. */
export function chainsTo([certificate, ...others]: Certificate[], trusted: Certificate[]): boolean {
  if (!certificate) return false;
  if (trusted.some((root) => isIssuedBy(certificate, root))) return true;
  const issuer = others.find((other) => other.isCa && isIssuedBy(certificate, other));
  return issuer !== undefined && chainsTo([issuer, ...others.filter((other) => other !== issuer)], trusted);
}

export function matchesKey(certificate: Certificate, privateKey: KeyObject): boolean {
  return certificate.x509.checkPrivateKey(privateKey);
}

/** What `--discovery-token-ca-cert-hash` takes. It covers only the key, so renewing the CA does not change it. */
export function publicKeyPin(certificate: Certificate): string {
  const key = certificate.x509.publicKey.export({ type: 'spki', format: 'der' });
  return `sha256:${createHash('sha256').update(key).digest('hex')}`;
}

/** The pin of each certificate in a file. A CA being rotated has two, in either order. */
export function pinsOf(pem: string | undefined): string[] {
  return readCertificates(pem).map(publicKeyPin);
}

/** Whether two CA files belong to the same cluster: they have at least one public key in common. */
export function sharesCa(onePem: string | undefined, otherPem: string | undefined): boolean {
  const pins = pinsOf(otherPem);
  return pinsOf(onePem).some((pin) => pins.includes(pin));
}
