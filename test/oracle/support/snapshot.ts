// What a tree of files means, with all that is random left out. It shares no code with the certificates that it judges.
import { createPrivateKey, createPublicKey, X509Certificate, type KeyObject } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import forge from 'node-forge';
import { parse } from 'yaml';

const { asn1 } = forge;
const KEY_IDS = ['2.5.29.14', '2.5.29.35'];
const ALT_NAMES = '2.5.29.17';

export const fromYaml = (text: string) => parse(text, { version: '1.1' });
const blocksOf = (text: string): string[] => text.match(/-----BEGIN [\s\S]*?-----END .*-----/g) ?? [];
const decode = (bytes: string) => asn1.fromDer(bytes, { decodeBitStrings: false } as never);
const hex = (value) => asn1.toDer(value).toHex();
const itemsOf = (value) => value.value;

function keyKind(key: KeyObject) {
  const { modulusLength, namedCurve } = key.asymmetricKeyDetails!;
  return `${key.asymmetricKeyType} ${modulusLength ?? namedCurve}`;
}

function extensionsOf(list) {
  const entries = itemsOf(list).map(({ value: [id, ...rest] }) => {
    const [oid, value] = [asn1.derToOid(id.value), decode(rest.at(-1).value)];
    const content = oid === ALT_NAMES ? itemsOf(value).map(hex).sort() : KEY_IDS.includes(oid) || hex(value);
    return [forge.pki.oids[oid] ?? oid, { critical: rest.length === 2, content }];
  });
  return Object.fromEntries(entries);
}

/** Several organizations may share a set or have one each. */
function nameOf(name) {
  const attributes: string[] = itemsOf(name)
    .flatMap(itemsOf)
    .map(({ value: [id, text] }) => `${forge.pki.oids[asn1.derToOid(id.value)]}=${text.value}`);
  return attributes.sort();
}

function certificate(pem: string, authorities: Record<string, X509Certificate>) {
  const x509 = new X509Certificate(pem);
  const [body, algorithm] = itemsOf(decode(x509.raw.toString('binary')));
  const [, , , issuer, , subject, , extensions] = itemsOf(body);
  return {
    subject: nameOf(subject),
    issuer: nameOf(issuer),
    altNames: x509.subjectAltName?.split(', ').sort(),
    signedBy: Object.keys(authorities).filter((path) => x509.verify(authorities[path]!.publicKey)),
    hours: Math.floor((Date.parse(x509.validTo) - Date.parse(x509.validFrom)) / 3600e3),
    backdated: Date.now() - Date.parse(x509.validFrom) > 299e3,
    validNow: Date.parse(x509.validFrom) < Date.now() && Date.now() < Date.parse(x509.validTo),
    key: keyKind(x509.publicKey),
    signature: hex(algorithm),
    extensions: extensionsOf(itemsOf(extensions)[0]),
  };
}

function request(pem: string) {
  const [body, algorithm] = itemsOf(decode(atob(pem.replace(/-----.*-----|\s/g, ''))));
  const [, subject, , attributes] = itemsOf(body);
  const extensions = itemsOf(attributes).map((attribute) => extensionsOf(itemsOf(itemsOf(attribute)[1])[0]));
  return { subject: nameOf(subject), signature: hex(algorithm), extensions };
}

export function describePem(text: string, authorities: Record<string, X509Certificate> = {}) {
  return blocksOf(text).map((pem) => {
    const label = /BEGIN (.*?)-/.exec(pem)![1];
    if (label === 'CERTIFICATE') return certificate(pem, authorities);
    if (label === 'CERTIFICATE REQUEST') return request(pem);
    return { label, key: keyKind(createPublicKey(pem)) };
  });
}

function belongTogether(publicPem: string, keyPem: string) {
  return createPublicKey(blocksOf(publicPem)[0]!).equals(createPublicKey(createPrivateKey(keyPem)));
}

export function describeKubeconfig(text: string, authorities: Record<string, X509Certificate> = {}) {
  const { preferences: _alwaysEmpty, ...document } = fromYaml(text);
  for (const holder of [document.clusters[0].cluster, document.users[0].user]) {
    const [cert, key] = [holder['client-certificate-data'], holder['client-key-data']];
    if (cert && key) holder.keyMatches = belongTogether(atob(cert), atob(key));
    for (const field of Object.keys(holder).filter((name) => name.endsWith('-data'))) {
      holder[field] = describePem(atob(holder[field]), authorities);
    }
  }
  return document;
}

/** Each file, link and directory below `root`, by its path there. */
export function snapshot(root: string) {
  const paths = readdirSync(root, { recursive: true }).map((path) => `/${String(path)}`);
  const read = (path: string) => readFileSync(join(root, path), 'utf8');
  const caPaths = paths.filter((path) => path.endsWith('ca.crt')).sort();
  const authorities = Object.fromEntries(caPaths.map((path) => [path, new X509Certificate(read(path))]));
  const undated = (path: string) => path.replace(/\d{4}(-\d\d){5}/, 'DATE');

  const contentOf = (path: string) => {
    if (path.endsWith('.conf')) return describeKubeconfig(read(path), authorities);
    if (path.endsWith('.yaml')) return fromYaml(read(path).replace('  creationTimestamp: null\n', ''));
    return read(path).includes('-----BEGIN') ? describePem(read(path), authorities) : read(path);
  };
  const keyCheck = (path: string) => {
    const keyPath = path.replace(/\.(crt|pub)$/, '.key');
    return keyPath !== path && existsSync(join(root, keyPath))
      ? { keyMatches: belongTogether(read(path), read(keyPath)) }
      : {};
  };
  const describe = (path: string) => {
    const info = lstatSync(join(root, path));
    if (info.isSymbolicLink()) return { link: undated(readlinkSync(join(root, path))) };
    const mode = (info.mode & 0o777).toString(8);
    return info.isDirectory() ? { mode } : { mode, content: contentOf(path), ...keyCheck(path) };
  };
  return Object.fromEntries(paths.map((path) => [undated(path), describe(path)]));
}
