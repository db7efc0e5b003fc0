import type { KeyObject } from 'node:crypto';
import type { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import { timestamp } from '../model/duration.ts';
import { failed } from '../model/failure.ts';
import type { Evidence } from '../model/finding.ts';
import { advice } from '../model/remedy.ts';
import { matchesKey, readCertificates, validityAt, type Certificate } from './certificate.ts';
import { AUTHORITIES, pairPaths, type AuthorityName } from './inventory.ts';
import type { Signer } from './issue.ts';
import { readPrivateKey } from './keys.ts';

export interface Authority {
  certPath: string;
  keyPath: string;
  /** The first in the file, which is the one that signs. */
  certificate: Certificate;
  /** All in the file: an intermediate comes with its chain, and a CA under rotation with its predecessor. */
  bundle: Certificate[];
  /** Absent for an external CA. */
  key?: KeyObject;
}

export function canSign(authority: Authority): authority is Authority & Signer {
  return authority.key !== undefined;
}

/** As kubeadm has it: the certificate is here and the key is not. */
export async function isExternalCa(
  files: Files,
  certificatesDir: string,
  name: AuthorityName = 'ca',
): Promise<boolean> {
  const { certPath, keyPath } = pairPaths(certificatesDir, AUTHORITIES[name]);
  return (await files.exists(certPath)) && !(await files.exists(keyPath));
}

function checkDates(path: string, certificate: Certificate, now: number): void {
  const [from, until] = [timestamp(certificate.notBefore), timestamp(certificate.notAfter)];
  const evidence: Evidence[] = [
    { source: path, lines: [`CN=${certificate.commonName}, valid from ${from} until ${until}`] },
    { source: "this host's clock", lines: [timestamp(now)] },
  ];
  const validity = validityAt(certificate, now);
  if (validity === 'expired') {
    const fix = `Put a CA that is still valid in ${path}. Before a first init, removing it and its key gives a new one.`;
    throw failed('ca-expired', `The CA in ${path} expired on ${until}.`, { evidence, remedies: [advice(fix)] });
  }
  if (validity === 'not-yet-valid') {
    const remedies = [advice("Set this host's clock, if it is behind.")];
    throw failed('ca-not-yet-valid', `The CA in ${path} is not valid before ${from}.`, { evidence, remedies });
  }
}

export function unusableCa(path: string, problem: string): Error {
  const remedies = [advice(`Put the right file at ${path}. nodeboot never replaces a CA.`)];
  return failed('ca-unusable', `${path} ${problem}.`, { remedies });
}

export function readCaKey(path: string, pem: string): KeyObject {
  const key = readPrivateKey(pem);
  if (!key) throw unusableCa(path, 'is not an RSA or ECDSA private key in PEM, or needs a passphrase');
  return key;
}

/** A CA that can be relied on now. Anything else is a `Failure` that says what is wrong with it. */
export async function loadAuthority(host: Host, certificatesDir: string, name: AuthorityName): Promise<Authority> {
  const { certPath, keyPath } = pairPaths(certificatesDir, AUTHORITIES[name]);
  const [certPem, keyPem] = await Promise.all([host.files.read(certPath), host.files.read(keyPath)]);
  if (certPem === undefined) {
    throw failed('missing-input', `${certPath} is missing. The phase certs/${name} makes it.`, {
      remedies: [advice(`Run \`nodeboot init phase certs ${name}\` first, or put the cluster's own CA there.`)],
    });
  }
  const bundle = readCertificates(certPem);
  const [certificate] = bundle;
  if (!certificate) throw unusableCa(certPath, 'is not a certificate in PEM');
  checkDates(certPath, certificate, host.clock.now());
  if (!certificate.isCa) throw unusableCa(certPath, 'is not the certificate of a CA: it may not sign others');
  const key = keyPem === undefined ? undefined : readCaKey(keyPath, keyPem);
  if (key && !matchesKey(certificate, key)) {
    throw unusableCa(keyPath, `is not the key of the first certificate in ${certPath}`);
  }
  return { certPath, keyPath, certificate, bundle, key };
}
