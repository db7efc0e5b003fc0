import { warningFinding } from '../../model/finding.ts';
import { changedIf, unchanged, type Outcome } from '../../model/outcome.ts';
import { loadAuthority } from '../../pki/authority.ts';
import { readCertificate, type Identity } from '../../pki/certificate.ts';
import {
  ADMINS_GROUP,
  CERTIFICATE_MODE,
  KUBELET_CLIENT_LEAF,
  pairPaths,
  SECRET_MODE,
  type LeafEntry,
} from '../../pki/inventory.ts';
import { pairMismatch, subjectOf } from '../../pki/mismatch.ts';
import type { FilesContext } from '../context.ts';
import { asAdministrator } from './kubelet-client.ts';
import { expectationFor, issuePair, signerIfNeeded } from './reissue.ts';

/** A server is known by its names, and etcd takes any client of its CA. Only two subjects are ever looked at. */
function worksWithSubject({ name }: LeafEntry, { organizations }: Identity): boolean {
  if (name !== KUBELET_CLIENT_LEAF) return name !== 'front-proxy-client';
  return organizations.includes('system:masters') || organizations.includes(ADMINS_GROUP);
}

export async function convergeLeaf(context: FilesContext & { resuming?: boolean }, entry: LeafEntry): Promise<Outcome> {
  const { host, settings } = context;
  const { certPath, keyPath } = pairPaths(settings.cluster.certificatesDir, entry);
  const authority = await loadAuthority(host, settings.cluster.certificatesDir, entry.authority);
  const [certPem, keyPem] = await Promise.all([host.files.read(certPath), host.files.read(keyPath)]);

  const own = entry.identity(settings);
  const present = readCertificate(certPem);
  const hasGroup = entry.name === KUBELET_CLIENT_LEAF && present?.organizations.includes(ADMINS_GROUP);
  const identity = hasGroup ? asAdministrator(own) : own;
  const hasOtherSubject = present !== undefined && subjectOf(present) !== subjectOf(identity);
  const isSupplied = hasOtherSubject || present?.altNames.some((name) => !own.altNames.includes(name));
  const expected =
    present && isSupplied && (!hasOtherSubject || worksWithSubject(entry, present))
      ? {
          ...expectationFor(context, authority, { ...present, altNames: own.altNames, usages: own.usages }),
          algorithm: undefined,
        }
      : expectationFor(context, authority, identity);
  const isComplete = certPem !== undefined && keyPem !== undefined;
  const mismatch = isComplete ? pairMismatch({ certPem, keyPem }, expected) : undefined;
  const keyLost = certPem !== undefined && keyPem === undefined;
  const signer = signerIfNeeded(context, authority, keyLost ? keyPath : certPath, isComplete ? mismatch : 'missing');
  if (!signer) return unchanged();

  // A name or an address that a resumed run has corrected is no sign of the operator's.
  const isOperators = hasOtherSubject ? !/^etcd-(server|peer)$/.test(entry.name) : isSupplied && !context.resuming;
  if (isOperators && mismatch) {
    // After a crash, the key may be the new one already.
    const isCopied = (await host.files.read(`${certPath}.replaced`)) === certPem;
    for (const path of isCopied ? [] : [keyPath, certPath]) await host.files.copy(path, `${path}.replaced`);
    const cause = `${certPath} ${mismatch.reason}, so it is issued again. The old one is in ${certPath}.replaced.`;
    context.report(warningFinding('credential-misfit', cause));
  }
  const pair = await issuePair(context, entry, signer, keyPem);
  // So that a kill between the two writes leaves a key without a certificate, and never a pair that does not match.
  if (keyLost) await host.files.remove(certPath);
  await host.files.ensure(keyPath, pair.keyPem, SECRET_MODE);
  await host.files.write(certPath, pair.certPem, CERTIFICATE_MODE);
  return changedIf(true, mismatch && `the old one ${mismatch.reason}`);
}
