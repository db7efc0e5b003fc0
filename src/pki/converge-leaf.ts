import { changedIf, unchanged, type Outcome } from '../model/outcome.ts';
import { loadAuthority } from './authority.ts';
import { CERTIFICATE_MODE, pairPaths, SECRET_MODE, type LeafEntry } from './inventory.ts';
import { pairMisfit } from './misfit.ts';
import { expectationFor, issuePair, signerIfDue, type PkiWork } from './reissue.ts';

export async function convergeLeaf(work: PkiWork, entry: LeafEntry): Promise<Outcome> {
  const { host, settings } = work;
  const { certPath, keyPath } = pairPaths(settings.cluster.certificatesDir, entry);
  const authority = await loadAuthority(host, settings.cluster.certificatesDir, entry.authority);
  const identity = entry.identity(settings);
  const [certPem, keyPem] = await Promise.all([host.files.read(certPath), host.files.read(keyPath)]);

  const whole = certPem !== undefined && keyPem !== undefined;
  const misfit = whole ? pairMisfit({ certPem, keyPem }, expectationFor(work, authority, identity)) : undefined;
  const keyLost = certPem !== undefined && keyPem === undefined;
  const signer = signerIfDue(work, authority, keyLost ? keyPath : certPath, whole ? misfit : 'missing');
  if (!signer) return unchanged();

  const pair = await issuePair(work, identity, signer, keyPem);
  // So that a kill between the two writes leaves a key without a certificate, and never a pair that does not match.
  if (keyLost) await host.files.remove(certPath);
  await host.files.ensure(keyPath, pair.keyPem, SECRET_MODE);
  await host.files.write(certPath, pair.certPem, CERTIFICATE_MODE);
  return changedIf(true, misfit && `the old one ${misfit.reason}`);
}
