// Reads a PKCS #10 request. node-forge decodes it, but its own reader of requests supports only RSA.
import ipaddr from 'ipaddr.js';
import forge from 'node-forge';
import { canonicalAddress } from '../model/addresses.ts';
import { EXTENSION_REQUEST, fromDer, itemsOf } from './issue.ts';

export interface Request {
  commonNames: string[];
  organizations: string[];
  dnsNames: string[];
  addresses: string[];
  /** Any other part of the subject, attribute, extension, or kind of alternative name. */
  asksForMore: boolean;
}

type Asn1 = forge.asn1.Asn1;

const [COMMON_NAME, ORGANIZATION, ALTERNATIVE_NAMES] = ['2.5.4.3', '2.5.4.10', '2.5.29.17'];
const [DNS_NAME, IP_ADDRESS] = [2, 7];

function bytesOf(value: Asn1 | undefined): string {
  if (typeof value?.value !== 'string') throw new Error('not a primitive value');
  return value.value;
}

/** Go ignores items beyond those that it expects, so a request that has any could mean one thing here and another there. */
function exactly(count: number, items: Asn1[]): Asn1[] {
  if (items.length !== count) throw new Error('not the expected number of items');
  return items;
}

/** An attribute or extension is its type and its value. An extension may say between them whether it is critical. */
function valuesOf(pairs: Asn1[], type: string): Asn1[] {
  return pairs.flatMap((pair) => {
    const items = itemsOf(pair).filter((item, index) => index !== 1 || !isBoolean(item));
    const [id, ...value] = exactly(2, items);
    return forge.asn1.derToOid(bytesOf(id)) === type ? value : [];
  });
}

function isBoolean({ tagClass, type }: Asn1): boolean {
  return tagClass === forge.asn1.Class.UNIVERSAL && type === forge.asn1.Type.BOOLEAN;
}

function decode(der: string): Request {
  const [, subject, , attributes] = exactly(4, itemsOf(exactly(3, itemsOf(fromDer(der)))[0]));
  const parts = itemsOf(subject).flatMap(itemsOf);
  const requested = valuesOf(itemsOf(attributes), EXTENSION_REQUEST);
  const extensions = requested.flatMap((set) => exactly(1, itemsOf(set))).flatMap(itemsOf);
  const lists = valuesOf(extensions, ALTERNATIVE_NAMES);
  const names = lists.flatMap((list) => itemsOf(fromDer(bytesOf(list))));
  const namesOf = (tag: number): string[] =>
    names.filter(({ tagClass, type }) => tagClass === forge.asn1.Class.CONTEXT_SPECIFIC && +type === tag).map(bytesOf);

  const commonNames = valuesOf(parts, COMMON_NAME).map(bytesOf);
  const organizations = valuesOf(parts, ORGANIZATION).map(bytesOf);
  const dnsNames = namesOf(DNS_NAME);
  const addresses = namesOf(IP_ADDRESS).map((bytes) =>
    canonicalAddress(ipaddr.fromByteArray([...Buffer.from(bytes, 'binary')]).toString()),
  );
  const given = [parts, itemsOf(attributes), extensions, names].flat();
  const understood = [commonNames, organizations, requested, lists, dnsNames, addresses].flat();
  return { commonNames, organizations, dnsNames, addresses, asksForMore: given.length > understood.length };
}

/** Undefined unless the text is one request and nothing else, so that its signer cannot read another than this did. */
export function readRequest(pem: string): Request | undefined {
  const block = /^-----BEGIN CERTIFICATE REQUEST-----\r?\n([A-Za-z0-9+/=\r\n]+)-----END CERTIFICATE REQUEST-----\s*$/;
  try {
    return decode(Buffer.from(block.exec(pem)?.[1] ?? '', 'base64').toString('binary'));
  } catch {
    return undefined;
  }
}
