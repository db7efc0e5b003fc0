import { errorFinding, type Finding } from '../model/finding.ts';
import type { FindingId } from '../model/findings/catalog.ts';
import { advice } from '../model/remedy.ts';

export interface PullFailure {
  image: string;
  /** Where `details` comes from. */
  source: string;
  details: string;
}

interface Reason {
  id: FindingId;
  pattern: RegExp;
  /** Follows "Cannot pull IMAGE:". */
  why(registry: string): string;
  fix: string;
}

const UNREACHABLE_FIX =
  'Fix the connection to the registry, set imageRepository to a mirror, or import the images beforehand.';

/** In order: a message can match several, and the earlier one is closer to the cause. */
const REASONS: Reason[] = [
  {
    id: 'registry-unreachable',
    pattern: /proxyconnect|Proxy Authentication Required/i,
    why: (registry) => `the runtime's proxy does not connect it to ${registry}`,
    fix: "Correct the proxy variables of the runtime's service, or add the registry to its NO_PROXY.",
  },
  {
    id: 'registry-dns',
    pattern: /\blookup \S+( on \S+)?:|no such host|ENOTFOUND|EAI_AGAIN/,
    why: (registry) => `the name of the registry ${registry} does not resolve`,
    fix: "Check the registry's spelling and /etc/resolv.conf, or import the images beforehand.",
  },
  {
    id: 'registry-tls',
    pattern: /HTTP response to HTTPS client/,
    why: (registry) => `the registry ${registry} serves plain HTTP, but the runtime expects TLS`,
    fix: 'Give the registry a certificate, or tell the runtime to use HTTP (for containerd, in a hosts.toml).',
  },
  {
    id: 'registry-tls',
    pattern: /x509:|\btls: /,
    why: (registry) => `the runtime does not accept the TLS certificate of ${registry}`,
    fix: "Check this host's clock; install the CA of the registry, or of a proxy that intercepts TLS, and restart the runtime.",
  },
  {
    id: 'registry-unreachable',
    pattern: /connection refused|ECONNREFUSED/,
    why: (registry) => `the registry ${registry} refused the connection`,
    fix: UNREACHABLE_FIX,
  },
  {
    id: 'registry-unreachable',
    pattern: /no route to host|network is unreachable|E(HOST|NET)UNREACH/,
    why: (registry) => `the registry ${registry} is unreachable from this host`,
    fix: UNREACHABLE_FIX,
  },
  {
    id: 'registry-unreachable',
    pattern: /i\/o timeout|handshake timeout|timed out|deadline exceeded|ETIMEDOUT/,
    why: (registry) => `the registry ${registry} is not responding`,
    fix: UNREACHABLE_FIX,
  },
  {
    id: 'registry-denied',
    pattern: /unauthorized|forbidden|denied:|access denied|authorization failed|authentication required/i,
    why: (registry) => `the registry ${registry} denies access`,
    fix: "Check the image's name, and give the runtime the registry's credentials.",
  },
  {
    id: 'image-not-found',
    pattern: /not found|manifest unknown|name unknown|no match for platform/i,
    why: (registry) => `not found in the registry ${registry}`,
    fix: 'Check kubernetesVersion, imageRepository and any imageTag; `nodeboot config images list` shows what is needed.',
  },
  {
    id: 'image-pull-failed',
    pattern: /no space left/i,
    why: () => "the runtime's disk is full",
    fix: 'Free some disk space, and run the same command again.',
  },
];

const UNKNOWN: Omit<Reason, 'pattern'> = {
  id: 'image-pull-failed',
  why: () => 'the runtime returned an error',
  fix: 'Fix the error that the runtime reports, or import the images beforehand.',
};

export function registryOf(image: string): string {
  const [first = '', ...rest] = image.split('/');
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? first : 'docker.io';
}

function reasonOf(details: string): Omit<Reason, 'pattern'> {
  return REASONS.find(({ pattern }) => pattern.test(details)) ?? UNKNOWN;
}

/** Only an unrecognised error may be transient. */
export function isRetryable(details: string): boolean {
  return reasonOf(details) === UNKNOWN;
}

/** One finding for each cause, however many images share it. */
export function explainPullFailures(failures: PullFailure[]): Finding[] {
  const whyOf = ({ image, details }: PullFailure): string => reasonOf(details).why(registryOf(image));
  return failures.flatMap((failure) => {
    const alike = failures.filter((other) => whyOf(other) === whyOf(failure));
    if (alike[0] !== failure) return [];
    const { id, fix } = reasonOf(failure.details);
    const others = alike.length > 1 ? ` and ${alike.length - 1} more` : '';
    return errorFinding(id, `Cannot pull ${failure.image}${others}: ${whyOf(failure)}.`, {
      evidence: [{ source: failure.source, lines: [failure.details] }],
      remedies: [advice(fix)],
      check: 'ImagePull',
    });
  });
}
