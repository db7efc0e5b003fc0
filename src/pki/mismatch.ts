// Whether a certificate that is already there will do.
import { timestamp } from '../model/duration.ts';
import type { Authority } from './authority.ts';
import { chainsTo, matchesKey, readCertificates, validityAt, type Certificate, type Identity } from './certificate.ts';
import { algorithmOf, readPrivateKey } from './keys.ts';
import type { StoredKubeconfig } from './kubeconfig.ts';

export interface Mismatch {
  /** `broken` and `out-of-date` cannot work at all. What is `different` may, though the settings ask for another. */
  kind: 'broken' | 'out-of-date' | 'different';
  /** Follows the file's name. */
  reason: string;
}

export interface Expectation {
  authority: Pick<Authority, 'bundle' | 'certPath'>;
  identity: Identity;
  now: number;
  /** Any will do where this is absent. */
  algorithm?: string;
}

export interface KeyPair {
  certPem?: string;
  keyPem?: string;
}

const broken = (reason: string): Mismatch => ({ kind: 'broken', reason });
const different = (reason: string): Mismatch => ({ kind: 'different', reason });

function subjectOf({ commonName, organizations }: Identity): string {
  return [...organizations.toSorted().map((name) => `O=${name}`), `CN=${commonName}`].join(', ');
}

/** More names than the settings ask for do no harm, and may come from the flags of a phase that was run alone. */
function identityMismatch(certificate: Certificate, identity: Identity): Mismatch | undefined {
  const names = identity.altNames.filter((name) => !certificate.altNames.includes(name));
  if (names.length > 0) return different(`is not valid for ${names.join(', ')}`);
  const usage = identity.usages.find((wanted) => !certificate.usages.includes(wanted));
  if (usage) return different(`may not be used by a ${usage}`);
  const [present, wanted] = [subjectOf(certificate), subjectOf(identity)];
  return present === wanted ? undefined : different(`is for ${present} and not for ${wanted}`);
}

export function pairMismatch({ certPem, keyPem }: KeyPair, expected: Expectation): Mismatch | undefined {
  const chain = readCertificates(certPem);
  const [certificate] = chain;
  const key = readPrivateKey(keyPem);
  if (!certificate) return broken('holds no certificate that can be read');
  if (!key) return broken('has no private key that can be read');
  if (!matchesKey(certificate, key)) return broken('does not match its private key');
  if (!chainsTo(chain, expected.authority.bundle)) return broken(`is not signed by ${expected.authority.certPath}`);

  const validity = validityAt(certificate, expected.now);
  if (validity === 'expired') return { kind: 'out-of-date', reason: `expired on ${timestamp(certificate.notAfter)}` };
  if (validity === 'not-yet-valid') {
    return { kind: 'out-of-date', reason: `is not valid before ${timestamp(certificate.notBefore)}` };
  }
  if (expected.algorithm && algorithmOf(key) !== expected.algorithm) {
    return different(`has an ${algorithmOf(key)} key and not an ${expected.algorithm} one`);
  }
  return identityMismatch(certificate, expected.identity);
}

const OTHER_CREDENTIALS = ['token', 'tokenFile', 'exec', 'auth-provider'];

export function kubeconfigMismatch(
  stored: StoredKubeconfig,
  expected: Expectation & { server: string; clusterName?: string },
): Mismatch | undefined {
  if (!stored.server) return broken('is not a kubeconfig with a current context');
  const { bundle, certPath } = expected.authority;
  const trustsCa = readCertificates(stored.caPem).some(({ pem }) => bundle.some((ca) => ca.pem === pem));
  if (!trustsCa) return broken(`does not trust the CA in ${certPath}`);

  // Only the API server can judge a token or a credential plugin.
  const judged = stored.certPem !== undefined || !OTHER_CREDENTIALS.some((field) => stored.user[field]);
  const mismatch = judged ? pairMismatch(stored, expected) : undefined;
  if (mismatch) return mismatch;
  if (stored.server !== expected.server) return different(`points at ${stored.server} and not at ${expected.server}`);
  const renamed = expected.clusterName !== undefined && stored.clusterName !== expected.clusterName;
  return renamed ? different(`does not call its cluster ${expected.clusterName}`) : undefined;
}
