const MASK = '***';

// Logs are long and written by anyone, so every shape takes linear time: a repetition is bounded, or starts only at
// the edge of a word, or consumes what it has scanned.
const SECRET_NAME = String.raw`(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|secret|private|certificate)[_-]?key|client-key-data)`;
const NOT_SECRET = String.raw`(?!["']?(?:[a-z0-9]{6}\.\*|\*\*\*|[<$]\{?[A-Z]|(?:true|false|null)\b|\{\}|\{$))`;
const VALUE = String.raw`(?:"(?:[^"\\\n]|\\.){1,4096}"|'[^'\n]{1,4096}'|\\?["']?[^\s"']+)`;

/** `$1` is what stays in front of the mask, and `$2` what stays behind it. */
const SECRET_SHAPES: RegExp[] = [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\s\S]*?(-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/g,
  // "-----BEGIN RSA PRI", "-----BEGIN EC PRIV" and "-----BEGIN PRIVATE" in base64, as kubeconfigs hold them.
  /()LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF)[\w+/=]*()/g,
  /(?<![a-z0-9])([a-z0-9]{6}\.)[a-z0-9]{16}(?![a-z0-9])()/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+()/g,
  /\b(Bearer |Authorization["']?: {0,4}\[?["']?Basic )[\w.~+/=-]{12,}()/gi,
  // Up to the last @ before the host: people leave @ and / in passwords unescaped. A port is not a password.
  /(:\/\/[^\s:/@"'[]{0,256}:)(?!\d{1,5}[/"',\]\\])\S{1,512}(@)/g,
  /(_proxy\b["']?\s{0,40}(?:[=:]|"?value"?:)\s{0,4}["']?(?:\w{1,8}:\/\/)?[^\s:/@"']{1,256}:)(?!\/\/)\S{1,512}(@)/gi,
  /(certificate[ _-]key["']?[\s:=]{1,8}["']?)[0-9a-f]{16,}()/gi,
  // A token that is mistyped no longer has the shape of one, and is most of a secret still.
  /(--(?:discovery-|tls-bootstrap-)?token +'?)(?![a-z0-9]{6}\.\*)(?=[\w-]{0,40}[.\d]\w)[^\s']{12,}()/g,
];

/** `$1` names a secret, and `$2` is its value, with any quotes. */
const NAMED_SECRETS: RegExp[] = [
  new RegExp(String.raw`(${SECRET_NAME}(?:=| = |\\?": {0,4})|\bpassword: {1,4})${NOT_SECRET}(${VALUE})`, 'gim'),
  new RegExp(String.raw`^([ \t+-]{0,80}[\w-]{0,80}${SECRET_NAME}: {1,4})${NOT_SECRET}(${VALUE})(?= *(?:#|$))`, 'gim'),
  // An environment variable or an extra argument, as Kubernetes lists them.
  new RegExp(String.raw`(${SECRET_NAME}["']?,?[\s+-]{1,80}"?value"?: {0,4})${NOT_SECRET}(${VALUE})`, 'gim'),
];

const KEY_END = /-----END [A-Z ]{0,20}PRIVATE KEY-----/;

/** Masks whatever has the shape of a key, token or password. All that is not itself a result passes through here. */
export function redact(text: string): string {
  const shapeless = SECRET_SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}$2`), maskCutKey(text));
  return NAMED_SECRETS.reduce((rest, shape) => rest.replace(shape, maskValue), shapeless);
}

function maskValue(_whole: string, name: string, value: string): string {
  const opening = /^\\?["']/.exec(value)?.[0] ?? '';
  return `${name}${opening}${MASK}${value.endsWith(opening) ? opening : ''}`;
}

/** The end of a log can begin in the middle of a key. */
function maskCutKey(text: string): string {
  const end = text.search(KEY_END);
  if (end < 0 || text.lastIndexOf('-----BEGIN ', end) >= 0) return text;
  return text.slice(0, end).replace(/[A-Za-z0-9+/=]{24,}/g, MASK) + text.slice(end);
}

/** `redact` for lines of one text, over which a key or a name and its value may be spread. */
export function redactLines(lines: string[]): string[] {
  return lines.length === 0 ? [] : redact(lines.join('\n')).split('\n');
}

/** `redact` for every string within a JSON value. */
export function redactAll<T>(value: T): T {
  if (typeof value === 'string') return redact(value) as T;
  if (Array.isArray(value)) return value.map(redactAll) as T;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  const masked = entries.map(([key, item]: [string, unknown]) => [
    key,
    key === 'lines' && isLines(item) ? redactLines(item) : redactAll(item),
  ]);
  return Object.fromEntries(masked) as T;
}

function isLines(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}
