import { changedIf, unchanged, type Outcome } from '../../model/outcome.ts';
import { loadAuthority } from '../../pki/authority.ts';
import { CERTIFICATE_MODE, pairPaths, SECRET_MODE, type LeafEntry } from '../../pki/inventory.ts';
import { pairMismatch } from '../../pki/mismatch.ts';
import type { FilesContext } from '../context.ts';
import { expectationFor, issuePair, signerIfDue } from './reissue.ts';

export async function convergeLeaf(context: FilesContext, entry: LeafEntry): Promise<Outcome> {
  const { host, settings } = context;
  const { certPath, keyPath } = pairPaths(settings.cluster.certificatesDir, entry);
  const authority = await loadAuthority(host, settings.cluster.certificatesDir, entry.authority);
  const identity = entry.identity(settings);
  const [certPem, keyPem] = await Promise.all([host.files.read(certPath), host.files.read(keyPath)]);

  const whole = certPem !== undefined && keyPem !== undefined;
  const mismatch = whole ? pairMismatch({ certPem, keyPem }, expectationFor(context, authority, identity)) : undefined;
  const keyLost = certPem !== undefined && keyPem === undefined;
  const signer = signerIfDue(context, authority, keyLost ? keyPath : certPath, whole ? mismatch : 'missing');
  if (!signer) return unchanged();

  const pair = await issuePair(context, entry, signer, keyPem);
  // So that a kill between the two writes leaves a key without a certificate, and never a pair that does not match.
  if (keyLost) await host.files.remove(certPath);
  await host.files.ensure(keyPath, pair.keyPem, SECRET_MODE);
  await host.files.write(certPath, pair.certPem, CERTIFICATE_MODE);
  return changedIf(true, mismatch && `the old one ${mismatch.reason}`);
}
