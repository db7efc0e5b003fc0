// The kinds of value in kubeadm's documents. Each message completes a sentence that starts with the field's name.
import * as z from 'zod';
import { familyOf, parseCidr, splitHostPort, splitSubnets } from '../../model/addresses.ts';
import { parseDuration } from '../../model/duration.ts';

const DNS_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const NAME_PART = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DURATION = 'must be a duration in h, m or s, such as 24h or 4m30s, of at most 292 years';
const PORT = 'must be a port from 1 to 65535';

export function isDnsName(name: string): boolean {
  return name.length <= 253 && DNS_NAME.test(name);
}

/** The form of a label's or a taint's key: a name, with or without a `domain/` before it. */
export function isQualifiedName(key: string): boolean {
  const [name = '', domain, ...more] = key.split('/').toReversed();
  return more.length === 0 && NAME_PART.test(name) && (domain === undefined || isDnsName(domain));
}

export function isLabelValue(value: string): boolean {
  return value === '' || NAME_PART.test(value);
}

/** Milliseconds. Go counts nanoseconds in 64 bits, so kubeadm could not read a longer one back from the cluster. */
export function durationOf(text: string): number | undefined {
  const ms = text.length <= 64 ? parseDuration(text) : undefined;
  return ms !== undefined && ms < 2 ** 63 / 1e6 ? ms : undefined;
}

function isHost(host: string): boolean {
  // A host of only digits and dots is a mistyped address, not a name.
  return familyOf(host) !== undefined || (isDnsName(host.toLowerCase()) && !/^[\d.]+$/.test(host));
}

function isEndpoint(text: string): boolean {
  const { host, port = 1 } = splitHostPort(text);
  return isHost(host) && port >= 1 && port <= 65535;
}

function isSubnets(text: string): boolean {
  const families = splitSubnets(text).map((subnet) => parseCidr(subnet)?.family);
  return !families.includes(undefined) && new Set(families).size === families.length;
}

export const text = z.string();
export const flag = z.boolean();
export const words = z.array(text);

export const duration = text.refine((value) => durationOf(value) !== undefined, DURATION);
export const positiveDuration = duration.refine((value) => durationOf(value) !== 0, 'must be longer than 0');
export const time = z.iso.datetime({ offset: true, error: 'must be a time such as 2030-01-31T12:00:00Z' });
export const absolutePath = text.regex(/^\//, 'must be an absolute path');

/** 0 stands for the default. */
export const port = z.number().int(PORT).min(0, PORT).max(65535, PORT);
export const address = text.refine((value) => familyOf(value) !== undefined, 'must be an IP address');
export const dnsName = text.refine(isDnsName, 'must be a DNS name in lower case');
export const nodeName = text.refine(
  (value) => isDnsName(value.trim().toLowerCase()),
  'must be a DNS name, of letters, digits, - and .',
);
export const alternativeName = text.refine(
  (value) => isHost(value.replace(/^\*\./, '')),
  'must be one IP address or DNS name, without a port',
);
export const endpoint = text.refine(isEndpoint, 'must be a host or host:port, such as api.example.com:6443');
export const endpointWithPort = text.refine(
  (value) => isEndpoint(value) && splitHostPort(value).port !== undefined,
  'must be host:port, such as 192.0.2.10:6443',
);
export const subnets = text.refine(
  isSubnets,
  'must be a range such as 10.244.0.0/16, or an IPv4 and an IPv6 range joined by a comma',
);
export const url = text.refine(
  (value) => /^(https?|unixs?):\/\//.test(value) && URL.canParse(value),
  'must be a URL such as https://192.0.2.10:2379',
);
export const criSocket = text.regex(
  /^(unix:\/\/)?\/./,
  'must be a socket such as unix:///run/containerd/containerd.sock',
);

export const token = text.regex(
  /^[a-z0-9]{6}\.[a-z0-9]{16}$/,
  'must be 6 and 16 lower-case letters or digits, joined by a dot',
);
export const tokenGroup = text.regex(
  /^system:bootstrappers:[a-z0-9:-]{0,255}[a-z0-9]$/,
  'must be system:bootstrappers: followed by a name in lower case',
);
export const certificateKey = text.regex(/^[0-9a-fA-F]{64}$/, 'must be 64 hexadecimal digits');
export const caCertHash = text.regex(/^[sS][hH][aA]256:[0-9a-fA-F]{64}$/, 'must be sha256: and 64 hexadecimal digits');

export const imageRepository = text.regex(
  /^(\[[0-9a-fA-F:]+\]|[A-Za-z0-9][\w.-]*)(:\d+)?(\/[a-z0-9]([a-z0-9._-]*[a-z0-9])?)*$/,
  'must be a registry and an optional path, such as registry.example.com:5000/kubernetes',
);
export const imageTag = text.regex(/^\w[\w.+-]{0,127}(@sha256:[0-9a-f]{64})?$/, 'must be an image tag');
export const imageName = text.regex(
  /^([\w.-]+:\d+\/)?[\w][\w./-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$/,
  'must be an image',
);
export const imagePullPolicy = z.enum(['Always', 'IfNotPresent', 'Never']);

export const argumentList = z.array(
  z.strictObject({
    name: text.regex(/^[^\s=-][^\s=]*$/, 'must be the name of a flag, without dashes before it or a value after it'),
    value: text.optional(),
  }),
);

/** A mapping whose keys are all optional, and which takes no others. */
export function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<{ -readonly [Key in keyof Shape]: z.ZodOptional<Shape[Key]> }, z.core.$strict> {
  return z.strictObject(shape).partial();
}
