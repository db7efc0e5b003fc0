// Making certificates and requests. node-forge encodes them, and node:crypto signs, since forge knows only RSA.
import { createHash, createPublicKey, randomBytes, sign, type KeyObject } from 'node:crypto';
import { addressBytes, familyOf } from '../model/addresses.ts';
import { Failure } from '../model/failure.ts';
import { USAGE_OIDS, type Certificate, type Identity } from './certificate.ts';
import { checkClock, type Lifetime } from './clock.ts';
import * as der from './der.ts';
import type { Der } from './der.ts';

export interface Signer {
  certificate: Certificate;
  key: KeyObject;
}

/** For the sake of nodes whose clocks are behind. */
const BACKDATE_MS = 5 * 60_000;

const OIDS = {
  commonName: '2.5.4.3',
  organization: '2.5.4.10',
  subjectKeyId: '2.5.29.14',
  keyUsage: '2.5.29.15',
  altNames: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  authorityKeyId: '2.5.29.35',
  extendedKeyUsage: '2.5.29.37',
  extensionRequest: '1.2.840.113549.1.9.14',
  rsaWithSha256: '1.2.840.113549.1.1.11',
};

const ECDSA_WITH_SHA256 = { hash: 'sha256', oid: '1.2.840.10045.4.3.2' };
const LARGER_CURVES: Record<string, typeof ECDSA_WITH_SHA256> = {
  secp384r1: { hash: 'sha384', oid: '1.2.840.10045.4.3.3' },
  secp521r1: { hash: 'sha512', oid: '1.2.840.10045.4.3.4' },
};

/** Digital signature and key encipherment; a CA's adds certificate signing. */
const LEAF_KEY_USAGE = { byte: 0b1010_0000, unusedBits: 5 };
const CA_KEY_USAGE = { byte: 0b1010_0100, unusedBits: 2 };

function signatureScheme(key: KeyObject): { hash: string; algorithm: Der } {
  if (key.asymmetricKeyType === 'rsa') {
    return { hash: 'sha256', algorithm: der.sequence(der.oid(OIDS.rsaWithSha256), der.nothing()) };
  }
  const { hash, oid } = LARGER_CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''] ?? ECDSA_WITH_SHA256;
  return { hash, algorithm: der.sequence(der.oid(oid)) };
}

function signed(body: Der, key: KeyObject): Der {
  const { hash, algorithm } = signatureScheme(key);
  return der.sequence(body, algorithm, der.bits(sign(hash, der.encode(body), key)));
}

function distinguishedName(commonName: string, organizations: string[] = []): Der {
  const attribute = (type: string, value: string): Der => der.setOf(der.sequence(der.oid(type), der.text(value)));
  const groups = [...new Set(organizations)].toSorted().map((name) => attribute(OIDS.organization, name));
  return der.sequence(...groups, attribute(OIDS.commonName, commonName));
}

function publicKeyInfo(privateKey: KeyObject): Der {
  return der.decode(createPublicKey(privateKey).export({ type: 'spki', format: 'der' }));
}

function extension(id: string, value: Der, { critical = false } = {}): Der {
  return der.sequence(der.oid(id), ...(critical ? [der.yes()] : []), der.octets(der.encode(value)));
}

function keyUsage({ byte, unusedBits }: typeof CA_KEY_USAGE): Der {
  return extension(OIDS.keyUsage, der.bits(Uint8Array.of(byte), unusedBits), { critical: true });
}

function altNameExtensions(names: string[]): Der[] {
  const dnsNames = names.filter((name) => !familyOf(name)).map((name) => der.tagged(2, Buffer.from(name)));
  const addresses = names.filter(familyOf).map((name) => der.tagged(7, Uint8Array.from(addressBytes(name))));
  return names.length > 0 ? [extension(OIDS.altNames, der.sequence(...dnsNames, ...addresses))] : [];
}

/** Taken from the CA's own bytes: Go compares an issuer with its CA's subject byte for byte. */
function issuerOf({ x509 }: Certificate): { name: Der; keyId?: Buffer } {
  const fields = der.itemsOf(der.itemsOf(der.decode(x509.raw))[0]);
  const [, , , , name] = fields.filter((field) => !der.hasTag(field, 0));
  if (!name) throw new Error('The CA certificate has no subject');
  const extensions = der.itemsOf(der.itemsOf(fields.find((field) => der.hasTag(field, 3)))[0]).map(der.itemsOf);
  const found = extensions.find(([id]) => der.bytesOf(id).equals(der.bytesOf(der.oid(OIDS.subjectKeyId))));
  return { name, keyId: found && der.bytesOf(der.decode(der.bytesOf(found.at(-1)))) };
}

/** Every certificate is made here, so this is where a clock that is behind is refused. */
function certificatePem(
  parts: { subject: Der; issuer: Der; key: KeyObject; signingKey: KeyObject; extensions: Der[] },
  { now, validForMs, notBefore = now - BACKDATE_MS, trustClock }: Lifetime,
  renewed?: Certificate,
): string {
  const predecessor = renewed && { name: `the certificate of ${renewed.commonName}`, notBefore: renewed.notBefore };
  const findings = trustClock ? [] : checkClock(now, predecessor);
  if (findings.length > 0) throw new Failure('failed', findings);
  const body = der.sequence(
    der.tagged(0, [der.integer(2)]),
    der.integer(1, ...randomBytes(15)),
    signatureScheme(parts.signingKey).algorithm,
    parts.issuer,
    der.sequence(der.time(notBefore), der.time(now + validForMs)),
    parts.subject,
    publicKeyInfo(parts.key),
    der.tagged(3, [der.sequence(...parts.extensions)]),
  );
  return der.toPem('CERTIFICATE', signed(body, parts.signingKey));
}

/** A self-signed CA, in PEM. */
export function issueAuthority(commonName: string, key: KeyObject, lifetime: Lifetime): string {
  const keyBits = der.bytesOf(der.itemsOf(publicKeyInfo(key))[1]).subarray(1);
  const extensions = [
    keyUsage(CA_KEY_USAGE),
    extension(OIDS.basicConstraints, der.sequence(der.yes()), { critical: true }),
    extension(OIDS.subjectKeyId, der.octets(createHash('sha256').update(keyBits).digest().subarray(0, 20))),
    ...altNameExtensions([commonName]),
  ];
  const name = distinguishedName(commonName);
  return certificatePem({ subject: name, issuer: name, key, signingKey: key, extensions }, lifetime);
}

/** A certificate for the holder of a private key, in PEM. A `Certificate` is an identity too, which renews it. */
export function issueCertificate(
  identity: Identity | Certificate,
  key: KeyObject,
  signer: Signer,
  lifetime: Lifetime,
): string {
  const { name: issuer, keyId } = issuerOf(signer.certificate);
  const extensions = [
    keyUsage(LEAF_KEY_USAGE),
    extension(OIDS.extendedKeyUsage, der.sequence(...identity.usages.map((usage) => der.oid(USAGE_OIDS[usage])))),
    extension(OIDS.basicConstraints, der.sequence(), { critical: true }),
    ...(keyId ? [extension(OIDS.authorityKeyId, der.sequence(der.tagged(0, keyId)))] : []),
    ...altNameExtensions(identity.altNames),
  ];
  const subject = distinguishedName(identity.commonName, identity.organizations);
  const renewed = 'x509' in identity ? identity : undefined;
  return certificatePem({ subject, issuer, key, signingKey: signer.key, extensions }, lifetime, renewed);
}

/** A PKCS #10 request, in PEM. Usages are the signer's to decide, and are not part of it. */
export function certificateRequest(identity: Identity, key: KeyObject): string {
  const attributes = altNameExtensions(identity.altNames).map((names) =>
    der.sequence(der.oid(OIDS.extensionRequest), der.setOf(der.sequence(names))),
  );
  const subject = distinguishedName(identity.commonName, identity.organizations);
  const body = der.sequence(der.integer(0), subject, publicKeyInfo(key), der.tagged(0, attributes));
  return der.toPem('CERTIFICATE REQUEST', signed(body, key));
}

/** Whether two requests ask for the same. Their signatures do not count, since ECDSA never gives one twice. */
export function sameRequest(onePem: string, otherPem: string): boolean {
  const bodyOf = (pem: string): Buffer => {
    const request = der.decode(Buffer.from(pem.replace(/-----.*-----/g, ''), 'base64'));
    return der.encode(der.sequence(...der.itemsOf(request).slice(0, 1)));
  };
  try {
    return bodyOf(onePem).equals(bodyOf(otherPem));
  } catch {
    return false;
  }
}
