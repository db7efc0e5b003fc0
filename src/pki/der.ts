// The ASN.1 values that certificates are made of. node-forge keeps bytes in binary strings.
import asn1 from 'node-forge/lib/asn1.js';

export type Der = ReturnType<typeof asn1.create>;

const { Class, Type } = asn1;
const PRINTABLE = /^[A-Za-z0-9 '()+,\-./:=?]*$/;

function primitive(type: number, bytes: Uint8Array): Der {
  return asn1.create(Class.UNIVERSAL, type, false, Buffer.from(bytes).toString('binary'));
}

export function sequence(...items: Der[]): Der {
  return asn1.create(Class.UNIVERSAL, Type.SEQUENCE, true, items);
}

export function setOf(item: Der): Der {
  return asn1.create(Class.UNIVERSAL, Type.SET, true, [item]);
}

/** `[tag]` around other values, or in place of the type of plain bytes. */
export function tagged(tag: number, content: Der[] | Uint8Array): Der {
  const value = Array.isArray(content) ? content : Buffer.from(content).toString('binary');
  return asn1.create(Class.CONTEXT_SPECIFIC, tag, Array.isArray(content), value);
}

export function oid(dotted: string): Der {
  return asn1.create(Class.UNIVERSAL, Type.OID, false, asn1.oidToDer(dotted).getBytes());
}

/** From big-endian bytes, the first of which must be below 128. */
export function integer(...bytes: number[]): Der {
  return primitive(Type.INTEGER, Uint8Array.from(bytes));
}

export function yes(): Der {
  return primitive(Type.BOOLEAN, Uint8Array.of(0xff));
}

export function nothing(): Der {
  return primitive(Type.NULL, Uint8Array.of());
}

export function octets(bytes: Uint8Array): Der {
  return primitive(Type.OCTETSTRING, bytes);
}

export function bits(bytes: Uint8Array, unusedBits = 0): Der {
  return primitive(Type.BITSTRING, Uint8Array.of(unusedBits, ...bytes));
}

export function text(value: string): Der {
  return primitive(PRINTABLE.test(value) ? Type.PRINTABLESTRING : Type.UTF8, Buffer.from(value));
}

/** RFC 5280 wants two digits for a year before 2050, and four from then on. */
export function time(ms: number): Der {
  const date = new Date(ms);
  const digits = `${date.toISOString().slice(0, 19).replace(/\D/g, '')}Z`;
  return date.getUTCFullYear() < 2050
    ? primitive(Type.UTCTIME, Buffer.from(digits.slice(2)))
    : primitive(Type.GENERALIZEDTIME, Buffer.from(digits));
}

export function encode(value: Der): Buffer {
  return Buffer.from(asn1.toDer(value).getBytes(), 'binary');
}

export function decode(bytes: Buffer): Der {
  // By default forge guesses at structure inside bit strings. Its types know only an older form of the options.
  const options = { strict: true, parseAllBytes: true, decodeBitStrings: false };
  return asn1.fromDer(bytes.toString('binary'), options as unknown as boolean);
}

export function itemsOf(value: Der | undefined): Der[] {
  return Array.isArray(value?.value) ? value.value : [];
}

export function bytesOf(value: Der | undefined): Buffer {
  return Buffer.from(typeof value?.value === 'string' ? value.value : '', 'binary');
}

export function hasTag(value: Der, tag: number): boolean {
  return value.tagClass === Class.CONTEXT_SPECIFIC && Number(value.type) === tag;
}

export function toPem(label: string, value: Der): string {
  const lines =
    encode(value)
      .toString('base64')
      .match(/.{1,64}/g) ?? [];
  return [`-----BEGIN ${label}-----`, ...lines, `-----END ${label}-----\n`].join('\n');
}
