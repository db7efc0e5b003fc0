import { changedIf, unchanged, type Outcome } from '../../model/outcome.ts';
import { loadAuthority } from '../../pki/authority.ts';
import { readCertificate } from '../../pki/certificate.ts';
import {
  ADMINS_GROUP,
  CERTIFICATE_MODE,
  KUBELET_CLIENT_LEAF,
  pairPaths,
  SECRET_MODE,
  type LeafEntry,
} from '../../pki/inventory.ts';
import { pairMismatch } from '../../pki/mismatch.ts';
import type { FilesContext } from '../context.ts';
import { asAdministrator } from './kubelet-client.ts';
import { expectationFor, issuePair, signerIfNeeded } from './reissue.ts';

export async function convergeLeaf(context: FilesContext, entry: LeafEntry): Promise<Outcome> {
  const { host, settings } = context;
  const { certPath, keyPath } = pairPaths(settings.cluster.certificatesDir, entry);
  const authority = await loadAuthority(host, settings.cluster.certificatesDir, entry.authority);
  const [certPem, keyPem] = await Promise.all([host.files.read(certPath), host.files.read(keyPath)]);

  const own = entry.identity(settings);
  const hasGroup = entry.name === KUBELET_CLIENT_LEAF && readCertificate(certPem)?.organizations.includes(ADMINS_GROUP);
  const identity = hasGroup ? asAdministrator(own) : own;
  const isComplete = certPem !== undefined && keyPem !== undefined;
  const mismatch = isComplete
    ? pairMismatch({ certPem, keyPem }, expectationFor(context, authority, identity))
    : undefined;
  const keyLost = certPem !== undefined && keyPem === undefined;
  const signer = signerIfNeeded(context, authority, keyLost ? keyPath : certPath, isComplete ? mismatch : 'missing');
  if (!signer) return unchanged();

  const pair = await issuePair(context, entry, signer, keyPem);
  // So that a kill between the two writes leaves a key without a certificate, and never a pair that does not match.
  if (keyLost) await host.files.remove(certPath);
  await host.files.ensure(keyPath, pair.keyPem, SECRET_MODE);
  await host.files.write(certPath, pair.certPem, CERTIFICATE_MODE);
  return changedIf(true, mismatch && `the old one ${mismatch.reason}`);
}
