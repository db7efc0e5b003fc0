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
  /** The first certificate in the file, which is the one that signs. */
  certificate: Certificate;
  /** Every certificate in the file: an intermediate has its chain, and a CA being rotated has the previous one. */
  bundle: Certificate[];
  /** Absent for an external CA. */
  key?: KeyObject;
}

export function canSign(authority: Authority): authority is Authority & Signer {
  return authority.key !== undefined;
}

/** kubeadm's definition: the certificate exists and the key does not. */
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
    const fix = `Put a valid CA in ${path}. Before the first init, you can instead remove it and its key to generate a new one.`;
    throw failed('ca-expired', `The CA in ${path} expired on ${until}.`, { evidence, remedies: [advice(fix)] });
  }
  if (validity === 'not-yet-valid') {
    const remedies = [advice("Check this host's clock, and correct it if it is behind.")];
    throw failed('ca-not-yet-valid', `The CA in ${path} is not valid before ${from}.`, { evidence, remedies });
  }
}

function unusableCa(path: string, problem: string): Error {
  const remedies = [advice(`Put the correct file at ${path}. nodeboot never replaces a CA.`)];
  return failed('ca-unusable', `${path} ${problem}.`, { remedies });
}

export function readCaKey(path: string, pem: string): KeyObject {
  const key = readPrivateKey(pem);
  if (!key) throw unusableCa(path, 'is not an RSA or ECDSA private key in PEM format, or is encrypted');
  return key;
}

/** Throws a `Failure` unless the CA is valid now and matches its key, if it has one. */
export async function loadAuthority(host: Host, certificatesDir: string, name: AuthorityName): Promise<Authority> {
  const { certPath, keyPath } = pairPaths(certificatesDir, AUTHORITIES[name]);
  const [certPem, keyPem] = await Promise.all([host.files.read(certPath), host.files.read(keyPath)]);
  if (certPem === undefined) {
    throw failed('missing-input', `${certPath} is missing. The phase certs/${name} generates it.`, {
      remedies: [advice(`Run \`nodeboot init phase certs ${name}\` first, or copy the cluster's CA there.`)],
    });
  }
  const bundle = readCertificates(certPem);
  const [certificate] = bundle;
  if (!certificate) throw unusableCa(certPath, 'is not a certificate in PEM format');
  checkDates(certPath, certificate, host.clock.now());
  if (!certificate.isCa) throw unusableCa(certPath, 'is not a CA certificate, so it cannot sign other certificates');
  const key = keyPem === undefined ? undefined : readCaKey(keyPath, keyPem);
  if (key && !matchesKey(certificate, key)) {
    throw unusableCa(keyPath, `is not the key of the first certificate in ${certPath}`);
  }
  return { certPath, keyPath, certificate, bundle, key };
}
