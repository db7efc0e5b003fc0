import { isObject } from './json.ts';

export const MASK = '***';

// Logs are long and written by anyone, so every pattern takes linear time: a repetition is bounded, or starts only at
// the edge of a word, or consumes what it has scanned.
const SECRET_NAME = String.raw`(?:password|passwd|passphrase|[_-](?:pass|pwd)|secret|token|credentials?|(?:api|access|secret|private|certificate|encryption)[_-]?key|client-key-data)`;
const NOT_SECRET = String.raw`(?!["']?(?:[a-z0-9]{6}\.\*|\*\*\*|<(?:KEY|TOKEN)>|(?:true|false|null)\b|\{\}|\{$))`;
const VALUE = String.raw`(?:"(?:[^"\\\n]|\\.){1,4096}"|'[^'\n]{1,4096}'|\\?["']?[^\s"']+)`;

/** `$1` is what stays in front of the mask, and `$2` what stays behind it. */
const SECRET_SHAPES: RegExp[] = [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\s\S]*?(-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/g,
  // "-----BEGIN RSA PRI", "-----BEGIN EC PRIV" and "-----BEGIN PRIVATE" in base64, as kubeconfigs hold them.
  /()LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF)[\w+/=]*()/g,
  /(?<![a-z0-9])([a-z0-9]{6}\.)[a-z0-9]{16}(?![a-z0-9])()/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+()/g,
  /\b(Bearer |Authorization["']?: {0,4}\[?["']?Basic )[\w.~+/=-]{12,}()/gi,
  // Up to the last @ before the host: people leave @, / and spaces in passwords unescaped. A port is not a password.
  /(_proxy\b["']?\s{0,40}(?:[=:]|"?value"?:)\s{0,4}["']?(?:\w{1,8}:\/\/)?)(?!\w{1,8}:\/\/)(?:[^\s:/"']{0,256}:(?!\d{1,5}\/?(?:["',\\]|\s|$))(?:(?!_proxy)[^\n]){1,512}|[^\s"']{1,512})(@)/gi,
  /(:\/\/)(?:[^\s:/"'[]{0,256}:(?!\d{1,5}[/"',\]\\])\S{1,512}|(?<!ssh:\/\/)[^\s/"'[]{1,512})(@)(?!sha256:)/g,
  // The kubelet logs a container that it cannot start, with all its variables.
  /(EnvVar\{Name:[\w.-]{1,256},Value:)(?!,ValueFrom:)[^\n]{1,4096}?(,ValueFrom:)/g,
  /(certificate[ _-]key["']?[\s:=]{1,8}["']?)[0-9a-f]{16,}()/gi,
  // A mistyped token no longer matches the token pattern, but still reveals most of the secret.
  /(--(?:discovery-|tls-bootstrap-)?token +'?)(?![a-z0-9]{6}\.\*)(?=[\w-]{0,40}[.\d]\w)[^\s']{12,}()/g,
];

/** `$1` names a secret, and `$2` is its value, with any quotes. */
const NAMED_SECRETS: RegExp[] = [
  new RegExp(String.raw`(${SECRET_NAME}(?:=| = |\\?": {0,4})|\bpassword: {1,4})${NOT_SECRET}(${VALUE})`, 'gim'),
  new RegExp(String.raw`^([ \t+-]{0,80}[\w-]{0,80}${SECRET_NAME}: {1,4})${NOT_SECRET}(${VALUE})(?= *(?:#|$))`, 'gim'),
  new RegExp(String.raw`((?<![\w.-])--[\w.-]{1,80}(?:-key|-url-header)=)(?!\\?["']?\/)${NOT_SECRET}(${VALUE})`, 'gim'),
  // An environment variable or an extra argument, as Kubernetes lists them.
  new RegExp(String.raw`(${SECRET_NAME}["']?,?[\s+-]{1,80}"?value"?: {0,4})${NOT_SECRET}(${VALUE})`, 'gim'),
];

const KEY_END = /-----END [A-Z ]{0,20}PRIVATE KEY-----/;

/** Masks anything that looks like a key, token or password. All output except a command's result goes through it. */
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

const SECRET_KEY = new RegExp(`${SECRET_NAME}$`, 'i');
const PROXY_NAME = /^\w+_proxy$/i;
const ENVIRONMENTS = new Set(['env', 'extraEnvs']);
const HARMLESS_VARIABLES =
  /^(?:GO(?:GC|DEBUG|MAXPROCS|MEMLIMIT|TRACEBACK)|PATH|HOME|TZ|LANG|LC_ALL|SSL_CERT_(?:FILE|DIR)|KUBECONFIG|KUBERNETES_SERVICE_(?:HOST|PORT)|AWS_(?:DEFAULT_)?REGION|(?:POD|NODE)_(?:NAME|NAMESPACE|IP)|(?:https?|no|all)_proxy)$/i;

/** Its value runs to the next flag, since the quotes of a shell, of systemd and of the file itself may be mixed. */
const FLAG = /(?<![\w.-])(--(\w[\w.-]*)(?:=|[\s\\]+(?![\s\\-])))((?:'[^'\n]*'|"[^"\n]*")?(?:(?![ \t]-).)*)/g;
/** Runs to the end of its line, unless a quote or a backslash continues it. One that is commented out counts too. */
const ASSIGNMENT = /(?<=^|[\s#;&|(])(\w+)=((?:"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[^\n])*)/g;
const SHELL_WORD = /^(?:"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[^\s;&|])*/;
/** The variables that hold the kubelet's flags, which are masked one by one. */
const ARGUMENT_VARIABLE = /^(KUBELET_\w*ARGS|OPTS|command_args)$/;

export function isShownVariable(name: string): boolean {
  return HARMLESS_VARIABLES.test(name) || ARGUMENT_VARIABLE.test(name);
}

/** Masks the secret flags in text that holds command lines. */
export function maskFlags(text: string): string {
  return text.replace(FLAG, (whole, lead: string, name: string, value: string) => {
    const [, word = ''] = /^[\\"']*([^\s\\"']*)/.exec(value) ?? [];
    if (!isSecret(name, word)) return whole;
    // Only a quote that was opened before the flag stays.
    return `${lead}${MASK}${/^[^"']*(["'])$/.exec(value)?.[1] ?? ''}`;
  });
}

function maskAssignments(text: string): string {
  return text.replace(ASSIGNMENT, (_whole, name: string, rest: string) => {
    if (!isShownVariable(name)) return `${name}=${MASK}`;
    const value = SHELL_WORD.exec(rest)?.[0] ?? '';
    return `${name}=${value}${maskAssignments(rest.slice(value.length))}`;
  });
}

/** Masks the variables and the secret flags of a shell script or an environment file. */
export function maskScript(text: string): string {
  return redact(maskFlags(maskAssignments(text)));
}

/**
 * Masks a JSON value by its structure, before it is turned into text. `field` is the path of the value, as
 * in `apiServer.extraEnvs` or `spec.containers[kube-apiserver].env[VAULT_TOKEN].value`.
 */
export function maskSecrets<T>(value: T, field = ''): T {
  const path = [...field.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([key, item]) => item ?? key);
  return maskAt(value, path) as T;
}

/** In `path`, an item of a list is identified by its name if it has one. */
function maskAt(value: unknown, path: string[]): unknown {
  if (Array.isArray(value)) {
    if (path.at(-1) === 'lines' && value.every((item) => typeof item === 'string')) return redactLines(value);
    return value.map((item: unknown, index) => maskAt(item, [...path, ...nameInList(item, value[index - 1], path)]));
  }
  if (isObject(value) && typeof value.op === 'string' && typeof value.path === 'string' && 'value' in value) {
    return { ...value, value: maskPatched(value.value, value.path.split('/').slice(1)) };
  }
  if (isObject(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    const name = typeof value.name === 'string' && value.name !== path.at(-1) ? [value.name] : [];
    const masked = entries.map(([key, item]) =>
      value.kind === 'Secret' && (key === 'data' || key === 'stringData') && isObject(item)
        ? [key, Object.fromEntries(Object.keys(item).map((entry) => [entry, MASK]))]
        : [key, maskAt(item, [...path, ...(key === 'value' ? name : []), key])],
    );
    return Object.fromEntries(masked);
  }
  if (typeof value !== 'number' && (typeof value !== 'string' || value === '')) return value;
  const masked = maskScalar(String(value), path.at(-1) === 'value' ? path.slice(0, -1) : path);
  return masked === String(value) ? value : masked;
}

/** The value of a JSON patch's operation, masked as it would be at its target path. */
function maskPatched(value: unknown, pointer: string[]): unknown {
  const isItem = /^(\d+|-)$/.test(pointer.at(-1) ?? '');
  return isItem ? (maskAt([value], pointer.slice(0, -1)) as unknown[])[0] : maskAt(value, pointer);
}

function nameInList(item: unknown, previous: unknown, path: string[]): string[] {
  if (isObject(item)) return [typeof item.name === 'string' ? item.name : ''];
  if (typeof item !== 'string') return [];
  // The word after `--name` is its value.
  if (typeof previous === 'string' && /^--[\w.-]+$/.test(previous) && !item.startsWith('--')) return [previous];
  return ENVIRONMENTS.has(path.at(-1) ?? '') ? [/^(\w+)=/.exec(item)?.[1] ?? ''] : [];
}

function maskScalar(text: string, path: string[]): string {
  const [, lead = '', flag] = /^(--([\w.-]+)=)/.exec(text) ?? [];
  const name = path.at(-1) ?? '';
  if (ENVIRONMENTS.has(path.at(-2) ?? '') && !HARMLESS_VARIABLES.test(name)) {
    return text.startsWith(`${name}=`) ? `${name}=${MASK}` : MASK;
  }
  // Any of the headers may hold the kubelet's credentials.
  if (path.includes('staticPodURLHeader')) return MASK;
  const isInContainer = path.some((part) => /^(containers|initContainers)$/.test(part));
  if (isInContainer && /^(command|args)$/.test(name) && !flag && /\s/.test(text)) return maskScript(text);
  const value = text.slice(lead.length);
  if (isSecret(flag ?? name, value))
    return `${lead}${/^[a-z0-9]{6}\.(?=[a-z0-9]{16}$|\*+$)/.exec(value)?.[0] ?? ''}${MASK}`;
  // Here the end of the URL is known, so its user information may hold anything.
  const url = PROXY_NAME.test(name)
    ? /^((?:\w+=)?(?:\w+:\/\/)?).*@/s
    : /^(\w+:\/\/)(?![\w.-]+(?::\d+)?\/).*@(?!sha256:)/s;
  return redact(lead + value.replace(url, `$1${MASK}@`));
}

function isSecret(name: string, value: string): boolean {
  if (value === '' || value === 'true' || value === 'false') return false;
  // Most flags that end in `-key` name a key file, which is not a secret.
  return (
    SECRET_KEY.test(name) ||
    name.endsWith('-url-header') ||
    (/[_-]key$/i.test(name) && !/^\/[\w./-]*\.\w+$/.test(value))
  );
}
