// Whether an existing certificate can be reused.
import { timestamp } from '../model/duration.ts';
import type { Authority } from './authority.ts';
import { chainsTo, matchesKey, readCertificates, validityAt, type Certificate, type Identity } from './certificate.ts';
import { algorithmOf, readPrivateKey } from './keys.ts';
import type { StoredKubeconfig } from './kubeconfig.ts';

export interface Mismatch {
  /** `broken` and `out-of-date` cannot work at all. `different` may work, but does not match the settings. */
  kind: 'broken' | 'out-of-date' | 'different';
  /** Completes a sentence that starts with the file's name. */
  reason: string;
}

export interface Expectation {
  authority: Pick<Authority, 'bundle' | 'certPath'>;
  identity: Identity;
  now: number;
  /** If absent, any algorithm is accepted. */
  algorithm?: string;
}

interface KeyPair {
  certPem?: string;
  keyPem?: string;
}

const broken = (reason: string): Mismatch => ({ kind: 'broken', reason });
const different = (reason: string): Mismatch => ({ kind: 'different', reason });

export function subjectOf({ commonName, organizations }: Identity): string {
  return [...organizations.toSorted().map((name) => `O=${name}`), `CN=${commonName}`].join(', ');
}

/** Extra names are harmless, and may come from the flags of a phase that was run alone. */
function identityMismatch(certificate: Certificate, identity: Identity): Mismatch | undefined {
  const names = identity.altNames.filter((name) => !certificate.altNames.includes(name));
  if (names.length > 0) return different(`is not valid for ${names.join(', ')}`);
  const usage = identity.usages.find((wanted) => !certificate.usages.includes(wanted));
  if (usage) return different(`is not valid for ${usage} authentication`);
  const [present, wanted] = [subjectOf(certificate), subjectOf(identity)];
  return present === wanted ? undefined : different(`has the subject ${present} instead of ${wanted}`);
}

export function pairMismatch({ certPem, keyPem }: KeyPair, expected: Expectation): Mismatch | undefined {
  const chain = readCertificates(certPem);
  const [certificate] = chain;
  const key = readPrivateKey(keyPem);
  if (!certificate) return broken('has no readable certificate');
  if (!key) return broken('has no readable private key');
  if (!matchesKey(certificate, key)) return broken('does not match its private key');
  if (!chainsTo(chain, expected.authority.bundle)) return broken(`is not signed by ${expected.authority.certPath}`);

  const validity = validityAt(certificate, expected.now);
  if (validity === 'expired') return { kind: 'out-of-date', reason: `expired on ${timestamp(certificate.notAfter)}` };
  if (validity === 'not-yet-valid') {
    return { kind: 'out-of-date', reason: `is not valid before ${timestamp(certificate.notBefore)}` };
  }
  if (expected.algorithm && algorithmOf(key) !== expected.algorithm) {
    return different(`has an ${algorithmOf(key)} key instead of ${expected.algorithm}`);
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

  // Only the API server can verify a token or a credential plugin.
  const usesCertificate = stored.certPem !== undefined || !OTHER_CREDENTIALS.some((field) => stored.user[field]);
  const mismatch = usesCertificate ? pairMismatch(stored, expected) : undefined;
  if (mismatch) return mismatch;
  if (stored.server !== expected.server) return different(`points at ${stored.server} instead of ${expected.server}`);
  const renamed = expected.clusterName !== undefined && stored.clusterName !== expected.clusterName;
  return renamed ? different(`has a cluster name other than ${expected.clusterName}`) : undefined;
}
