const MASK = '***';

const SECRET_SHAPES: [RegExp, string][] = [
  [/(-----BEGIN [A-Z ]*PRIVATE KEY-----)[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g, `$1${MASK}$2`],
  // "-----BEGIN RSA PRI", "-----BEGIN EC PRIV" and "-----BEGIN PRIVATE" in base64, as kubeconfigs hold them.
  [/LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF)[\w+/=]*/g, MASK],
  [/(?<![a-z0-9])([a-z0-9]{6})\.[a-z0-9]{16}(?![a-z0-9])/g, `$1.${MASK}`],
  [/\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g, MASK],
  [/\b(Bearer )[\w.~+/=-]{16,}/g, `$1${MASK}`],
  // Up to the last @ before the host: people leave @ and / in passwords unescaped.
  [/(:\/\/[^\s:/@"']*:)(?!\d{1,5}\/)[^\s]{1,512}@/g, `$1${MASK}@`],
  [/(_proxy\b["']?\s*(?:[=:]|value:)\s*["']?[^\s:/@"']+:)(?!\/\/)[^\s]{1,512}@/gi, `$1${MASK}@`],
  [/(--certificate-key[= ]+)[0-9a-f]{16,}/gi, `$1${MASK}`],
  [/\b((?:certificateKey|client-key-data|token-secret|password)["']?\s*[:=]\s*["']?)[^\s"']+/gi, `$1${MASK}`],
  [/^([ \t+-]*token: )(?![a-z0-9]{6}\.\*)\S{16,}$/gm, `$1${MASK}`],
];

/** Masks whatever has the shape of a key, token or password. All that is not itself a result passes through here. */
export function redact(text: string): string {
  return SECRET_SHAPES.reduce((masked, [shape, replacement]) => masked.replace(shape, replacement), text);
}

/** `redact` for every string within a JSON value. */
export function redactAll<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) =>
    typeof item === 'string' ? redact(item) : item,
  ) as T;
}
