// Creates certificates and signing requests. node-forge encodes them, and node:crypto signs, since forge supports only RSA.
import { createHash, createPublicKey, randomBytes, sign, type KeyObject } from 'node:crypto';
import forge from 'node-forge';
import { addressBytes, familyOf } from '../model/addresses.ts';
import { Failure } from '../model/failure.ts';
import type { Certificate, Identity } from './certificate.ts';
import { checkClock, type Lifetime } from './clock.ts';

// Missing from @types/node-forge.
declare module 'node-forge' {
  namespace pki {
    function certificateExtensionsToAsn1(extensions: object[]): asn1.Asn1;
    function certificateExtensionsFromAsn1(extensions: asn1.Asn1): { subjectKeyIdentifier?: string }[];
  }
  namespace asn1 {
    function fromDer(bytes: string, options: { decodeBitStrings: boolean }): Asn1;
  }
}

export interface Signer {
  certificate: Certificate;
  key: KeyObject;
}

type Asn1 = forge.asn1.Asn1;

const { asn1, pem, pki, util } = forge;
const { Class, Type } = asn1;

/** So that nodes whose clocks are slightly behind accept a new certificate. */
const BACKDATE_MS = 5 * 60_000;
export const EXTENSION_REQUEST = '1.2.840.113549.1.9.14';
const RSA_WITH_SHA256 = '1.2.840.113549.1.1.11';
const ECDSA_WITH_SHA256 = { hash: 'sha256', id: '1.2.840.10045.4.3.2' };
const LARGER_CURVES: Record<string, typeof ECDSA_WITH_SHA256> = {
  secp384r1: { hash: 'sha384', id: '1.2.840.10045.4.3.3' },
  secp521r1: { hash: 'sha512', id: '1.2.840.10045.4.3.4' },
};
const KEY_USAGE = { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true };

// forge keeps bytes in binary strings.
const binary = (bytes: Uint8Array | number[]): string => Buffer.from(bytes).toString('binary');
const primitive = (type: forge.asn1.Type, bytes: string): Asn1 => asn1.create(Class.UNIVERSAL, type, false, bytes);
const oid = (id: string): Asn1 => primitive(Type.OID, asn1.oidToDer(id).getBytes());
const sequence = (...items: Asn1[]): Asn1 => asn1.create(Class.UNIVERSAL, Type.SEQUENCE, true, items);
const tagZero = (...items: Asn1[]): Asn1 => asn1.create(Class.CONTEXT_SPECIFIC, Type.NONE, true, items);
export const itemsOf = (value: Asn1 | undefined): Asn1[] => (Array.isArray(value?.value) ? value.value : []);
const toDer = (value: Asn1): string => asn1.toDer(value).getBytes();
// By default forge guesses at structure inside bit strings.
export const fromDer = (bytes: string): Asn1 => asn1.fromDer(bytes, { decodeBitStrings: false });

/** RFC 5280 requires a two-digit year before 2050, and four digits from then on. */
function time(ms: number): Asn1 {
  const date = new Date(ms);
  return date.getUTCFullYear() < 2050
    ? primitive(Type.UTCTIME, asn1.dateToUtcTime(date))
    : primitive(Type.GENERALIZEDTIME, asn1.dateToGeneralizedTime(date));
}

function signatureScheme(key: KeyObject): { hash: string; algorithm: Asn1 } {
  if (key.asymmetricKeyType === 'rsa') {
    return { hash: 'sha256', algorithm: sequence(oid(RSA_WITH_SHA256), primitive(Type.NULL, '')) };
  }
  const { hash, id } = LARGER_CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''] ?? ECDSA_WITH_SHA256;
  return { hash, algorithm: sequence(oid(id)) };
}

function signedPem(type: string, body: Asn1, key: KeyObject): string {
  const { hash, algorithm } = signatureScheme(key);
  const signature = sign(hash, Buffer.from(toDer(body), 'binary'), key);
  const signed = sequence(body, algorithm, primitive(Type.BITSTRING, `\0${binary(signature)}`));
  return pem.encode({ type, body: toDer(signed) }).replaceAll('\r', '');
}

/** As Go encodes a name: PrintableString where the text allows it, and otherwise UTF8String. */
function distinguishedName(commonName: string, organizations: string[] = []): Asn1 {
  const attribute = (name: string, value: string): forge.pki.CertificateField => {
    const type: number = /^[A-Za-z0-9 '()+,\-./:=?]*$/.test(value) ? Type.PRINTABLESTRING : Type.UTF8;
    return { type: pki.oids[name], value, valueTagClass: type };
  };
  const groups = [...new Set(organizations)].toSorted().map((name) => attribute('organizationName', name));
  return pki.distinguishedNameToAsn1({ attributes: [...groups, attribute('commonName', commonName)] });
}

function publicKeyInfo(privateKey: KeyObject): Asn1 {
  return fromDer(binary(createPublicKey(privateKey).export({ type: 'spki', format: 'der' })));
}

function encodeExtensions(extensions: object[]): Asn1 {
  // Only `setExtensions` turns forge's descriptions of extensions into their values, and it does so in place.
  const certificate = pki.createCertificate();
  certificate.setExtensions(structuredClone(extensions));
  return pki.certificateExtensionsToAsn1(certificate.extensions);
}

function subjectAltName(names: string[]): object[] {
  const dnsNames = names.filter((name) => !familyOf(name)).map((name) => ({ type: 2, value: util.encodeUtf8(name) }));
  // As bytes, since forge's own parser fails on some IPv6 addresses.
  const addresses = names.filter(familyOf).map((name) => ({ type: 7, value: binary(addressBytes(name)) }));
  return names.length > 0 ? [{ name: 'subjectAltName', altNames: [...dnsNames, ...addresses] }] : [];
}

/** Copied from the CA's certificate, since Go compares an issuer with the CA's subject byte for byte. */
function issuerOf({ x509 }: Certificate): { name: Asn1; keyId?: string } {
  const fields = itemsOf(itemsOf(fromDer(binary(x509.raw)))[0]);
  const [, , , , name] = fields.filter(({ tagClass }) => tagClass === Class.UNIVERSAL);
  if (!name) throw new Error('The CA certificate has no subject');
  const keyId = fields
    .filter(({ tagClass, type }) => tagClass === Class.CONTEXT_SPECIFIC && Number(type) === 3)
    .flatMap((extensions) => pki.certificateExtensionsFromAsn1(extensions))
    .find(({ subjectKeyIdentifier }) => subjectKeyIdentifier)?.subjectKeyIdentifier;
  return { name, keyId: keyId && util.hexToBytes(keyId) };
}

/** Every certificate is created here, so this is where a clock that is behind is refused. */
function certificatePem(
  parts: { subject: Asn1; issuer: Asn1; key: KeyObject; signingKey: KeyObject; extensions: object[] },
  { now, validForMs, notBefore = now - BACKDATE_MS, trustClock }: Lifetime,
  renewed?: Certificate,
): string {
  const predecessor = renewed && { name: `the certificate of ${renewed.commonName}`, notBefore: renewed.notBefore };
  const findings = trustClock ? [] : checkClock(now, predecessor);
  if (findings.length > 0) throw new Failure('failed', findings);
  const version3 = tagZero(primitive(Type.INTEGER, binary([2])));
  const serialNumber = primitive(Type.INTEGER, binary([1, ...randomBytes(15)]));
  const body = sequence(
    version3,
    serialNumber,
    signatureScheme(parts.signingKey).algorithm,
    parts.issuer,
    sequence(time(notBefore), time(now + validForMs)),
    parts.subject,
    publicKeyInfo(parts.key),
    encodeExtensions(parts.extensions),
  );
  return signedPem('CERTIFICATE', body, parts.signingKey);
}

/** A self-signed CA, in PEM. */
export function issueAuthority(
  commonName: string,
  key: KeyObject,
  lifetime: Lifetime,
  altNames = [commonName],
): string {
  // forge computes a key identifier only for RSA. The first byte of a bit string counts its unused bits.
  const keyBits = itemsOf(publicKeyInfo(key))[1]?.value as string;
  const keyId = createHash('sha256').update(keyBits.slice(1), 'binary').digest().subarray(0, 20);
  const extensions = [
    { ...KEY_USAGE, keyCertSign: true },
    { name: 'basicConstraints', critical: true, cA: true },
    { name: 'subjectKeyIdentifier', value: primitive(Type.OCTETSTRING, binary(keyId)) },
    ...subjectAltName(altNames),
  ];
  const name = distinguishedName(commonName);
  return certificatePem({ subject: name, issuer: name, key, signingKey: key, extensions }, lifetime);
}

/** A certificate for a private key, in PEM. Passing a `Certificate` as the identity renews it. */
export function issueCertificate(
  identity: Identity | Certificate,
  key: KeyObject,
  signer: Signer,
  lifetime: Lifetime,
): string {
  const { name: issuer, keyId } = issuerOf(signer.certificate);
  const extensions = [
    KEY_USAGE,
    { name: 'extKeyUsage', ...Object.fromEntries(identity.usages.map((usage) => [`${usage}Auth`, true])) },
    { name: 'basicConstraints', critical: true },
    ...(keyId ? [{ name: 'authorityKeyIdentifier', keyIdentifier: keyId }] : []),
    ...subjectAltName(identity.altNames),
  ];
  const subject = distinguishedName(identity.commonName, identity.organizations);
  const renewed = 'x509' in identity ? identity : undefined;
  return certificatePem({ subject, issuer, key, signingKey: signer.key, extensions }, lifetime, renewed);
}

/** A PKCS #10 request, in PEM. It holds no usages: the signer decides those. */
export function certificateRequest(identity: Identity, key: KeyObject): string {
  const extensions = itemsOf(encodeExtensions(subjectAltName(identity.altNames)));
  const request = sequence(oid(EXTENSION_REQUEST), asn1.create(Class.UNIVERSAL, Type.SET, true, extensions));
  const attributes = identity.altNames.length > 0 ? tagZero(request) : tagZero();
  const subject = distinguishedName(identity.commonName, identity.organizations);
  const body = sequence(primitive(Type.INTEGER, binary([0])), subject, publicKeyInfo(key), attributes);
  return signedPem('CERTIFICATE REQUEST', body, key);
}

/** Whether two requests have the same content. Signatures are ignored, since ECDSA's differ every time. */
export function sameRequest(onePem: string, otherPem: string): boolean {
  const bodyOf = (text: string): string | undefined => itemsOf(fromDer(pem.decode(text)[0]?.body ?? '')).map(toDer)[0];
  try {
    return bodyOf(onePem) === bodyOf(otherPem);
  } catch {
    return false;
  }
}
